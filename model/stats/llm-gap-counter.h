// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_GAP_COUNTER_H
#define LLM_GAP_COUNTER_H

#include "../common/llm-token-times.h"
#include "llm-gap-histogram.h"

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>

namespace ns3::llm
{

/**
 * Collects the gaps between the chunks of replies, in time steps, at less than the cost of visiting
 * each token. Replies that decode together share a StepPage of step times. For each page it notes
 * where a reply enters (+1) and leaves (-1). Flush then walks the page once: the running sum is the
 * number of replies that saw each gap.
 *
 * Invariants:
 * - Each gap of an added reply is either in m_histogram or noted in m_pages, never in both.
 * - The changes of a page sum to 0.
 */
class GapCounter
{
  public:
    void Add(const TokenTimes& reply);

    /// All gaps so far.
    GapHistogram& GetHistogram();

  private:
    struct PageUse
    {
        std::shared_ptr<const StepPage> page;
        /// At i: how many more replies saw the gap after step i than the gap before it.
        std::array<int32_t, StepPage::CAPACITY> change{};
        uint32_t first{StepPage::CAPACITY};
        uint32_t last{0};
    };

    void AddStretch(const TokenTimes::Piece& stretch);
    void Flush();

    std::unordered_map<const StepPage*, PageUse> m_pages;
    PageUse* m_recent{nullptr};
    uint32_t m_repliesSinceFlush{0};
    GapHistogram m_histogram;
};

} // namespace ns3::llm

#endif // LLM_GAP_COUNTER_H
