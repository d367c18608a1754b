// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LOAD_HISTORY_H
#define LLM_LOAD_HISTORY_H

#include "ns3/llm-outcome.h"
#include "ns3/llm-request.h"
#include "ns3/llm-summary.h"

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <unordered_map>
#include <vector>

namespace ns3::llm
{

/// When the work of a run came, waited and left. It tells whether the work piled up, and what the
/// throughput was between the ramp and the drain.
///
/// Load is *offered* by arrivals: first attempts of requests that no earlier turn led to. Later
/// turns and retries are open work like any other, but they go on after the load has stopped.
/// Attempts of the warm-up count as open work too, or the measured part would seem to start from
/// empty.
class LoadHistory
{
  public:
    void Add(const LlmRequest& request, const LlmClientOutcome& outcome, Time end, bool measured);

    /// Sets saturated, backlog_growth, offered_duration, time_scale and the steady_ keys.
    void AddTo(LlmSummary& summary) const;

  private:
    static constexpr double NEVER = std::numeric_limits<double>::infinity();

    /// Times are seconds.
    struct Attempt
    {
        double sent;
        double started; //!< Its last wait for a server ended
        double ended;
        float downlink;       //!< From the server's last token to the end
        uint32_t tokens : 31; //!< 0 unless it completed
        bool arrival : 1;
    };

    struct Lifetime
    {
        double start{NEVER};
        double end{0};
    };

    /// One quarter of the time in which load was offered.
    struct Quarter
    {
        double open{0};    //!< Mean number of attempts
        double waiting{0}; //!< Those of them that no server was working on
        double arrivals{0};
    };

    using Quarters = std::array<Quarter, 4>;

    /// The time in which the system fills: as long as the earliest arrivals' work lasted.
    Lifetime FindRamp() const;

    Quarters SplitIntoQuarters() const;

    /// The variance of the number of arrivals in a short time, over its mean; at least 1.
    double GetBurstiness() const;

    bool IsSaturated(const Quarters& quarters, double ramp) const;
    void AddSteadyStateTo(LlmSummary& summary, double start) const;

    std::deque<Attempt> m_attempts;
    std::unordered_map<uint64_t, Lifetime> m_conversations;
    double m_firstMeasured{NEVER};
    double m_lastArrival{0};
};

} // namespace ns3::llm

#endif // LLM_LOAD_HISTORY_H
