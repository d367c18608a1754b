// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TRACE_SOURCE_H
#define LLM_TRACE_SOURCE_H

#include "../llm-conversation.h"
#include "../llm-pacing.h"
#include "llm-sorted-rows.h"

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

namespace ns3::llm
{

/// Which rows of a trace to take, and how to time them.
struct TraceSelection
{
    int64_t startNs{0}; //!< From the trace's first request, before scaling
    int64_t endNs{std::numeric_limits<int64_t>::max()};
    double timeScale{1};
    uint32_t clients{1};
    std::optional<Variable> promptTokens; //!< For a file that lacks them
    std::optional<Variable> outputTokens; //!< Likewise

    /// If false, only the rows of `loop` are taken, or the timed rows if there is no loop. An
    /// export with closed loops is replayed by one source for each loop and one for its timed rows.
    bool allRows{true};
    std::optional<uint32_t> loop;
};

/// Turns the selected rows of a trace into conversations.
class TraceSource : public ConversationSource
{
  public:
    TraceSource(const std::shared_ptr<const TraceScan>& scan,
                const TraceSelection& selection,
                Pacing pacing);

    /// Whether no selected row is left.
    bool IsEmpty() const
    {
        return !m_hasRow;
    }

    bool Next(Conversation& conversation) override;

  private:
    /// Moves on to the first row of the next selected conversation.
    void SkipUnselected();
    void TakeRow(Turn& turn);

    std::shared_ptr<const TraceScan> m_scan;
    TraceSelection m_selection;
    Pacing m_pacing;
    SortedRows m_rows;
    TraceRow m_row;
    bool m_hasRow;
    int64_t m_zeroNs{0}; //!< The time in the file that is the workload's 0
    uint64_t m_requestsGiven{0};
    uint64_t m_nextClient{0};
};

} // namespace ns3::llm

#endif // LLM_TRACE_SOURCE_H
