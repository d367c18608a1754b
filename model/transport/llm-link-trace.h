// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINK_TRACE_H
#define LLM_LINK_TRACE_H

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

namespace ns3::llm
{

/// One direction of a link at one time. What is empty is as the device and channel have it.
struct LinkState
{
    std::optional<double> bitRate; //!< At least 1, also while the link is down
    std::optional<int64_t> delay;
    double loss{0};   //!< Chance that a packet that arrives now is lost
    bool down{false}; //!< Every packet that arrives now is lost
};

/// A link's states over time, which many links may share. Times are ns-3 time steps.
class LinkTrace
{
  public:
    static constexpr int64_t NEVER = std::numeric_limits<int64_t>::max();

    struct Step
    {
        int64_t start{0};
        LinkState state; //!< With a rate
    };

    /// @param steps in rising order of time, the first at 0
    /// @param period after which the steps repeat, beyond the last one's start; 0 if that one holds
    LinkTrace(std::vector<Step> steps, int64_t period);

    const LinkState& GetState(int64_t time) const;

    /// The start of the first step after `time`, or NEVER.
    int64_t GetNextChange(int64_t time) const;

    /// When the last of `bits` has left, if the first leaves at `start` and each at the rate of its
    /// moment. A rate may be tiny for a millisecond, so do not divide by that of one moment.
    int64_t GetSendEnd(int64_t start, double bits) const;

    /// How many bits can leave between two times.
    double CountBits(int64_t start, int64_t end) const;

    const std::vector<Step>& GetSteps() const
    {
        return m_steps;
    }

    int64_t GetPeriod() const
    {
        return m_period;
    }

    /// Whether any step loses packets at random.
    bool HasLoss() const
    {
        return m_hasLoss;
    }

    double GetHighestRate() const
    {
        return m_highestRate;
    }

    /// Empty if the trace leaves the delay to the channel.
    std::optional<int64_t> GetLeastDelay() const
    {
        return m_leastDelay;
    }

  private:
    /// The time since the present round of the steps began.
    int64_t GetPhase(int64_t time) const;

    std::size_t FindStep(int64_t phase) const;
    long double CountBitsUntil(int64_t phase) const;

    std::vector<Step> m_steps;
    std::vector<long double> m_bitsBefore; //!< For each step
    int64_t m_period;
    long double m_periodBits{0};
    double m_second; //!< In time steps
    bool m_hasLoss{false};
    double m_highestRate{0};
    std::optional<int64_t> m_leastDelay;
};

} // namespace ns3::llm

#endif // LLM_LINK_TRACE_H
