// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_NS3_WINDOW_H
#define LLM_FLOW_NS3_WINDOW_H

#include "llm-flow-window.h"

#include <cstdint>
#include <limits>

namespace ns3::llm
{

/// CUBIC (RFC 9438) with HyStart, with the constants and the millisecond timestamps of ns-3.
class FlowNs3Window final : public FlowWindow
{
  public:
    explicit FlowNs3Window(const FlowSettings& settings);

    void OnHandshake(int64_t now, int64_t sent) override;
    void OnAck(int64_t now, uint64_t acked, int64_t echo) override;
    FlowRamp GetRamp() const override;
    void OnBulk(const FlowRamp& ramp) override;
    double GetSlowestAlone(uint64_t bytes, double byteTime, double roundTrip) const override;
    uint64_t GetStreamWindow(uint32_t tokenBytes) const override;
    int64_t GetSmoothedRtt() const override;
    int64_t GetTimeout() const override;

  private:
    uint32_t Admit(int64_t now, uint64_t unsent) override;
    void Shrink(int64_t now, uint32_t timeouts) override;

    /// The time between two instants, as timestamps of whole milliseconds show it.
    int64_t Measure(int64_t now, int64_t sent) const;

    bool ShouldLeaveSlowStart(int64_t now);
    void GrowCubic(int64_t now, uint64_t segments);

    uint64_t m_segments;                                        //!< The window
    uint64_t m_threshold{std::numeric_limits<uint64_t>::max()}; //!< Set by a loss
    bool m_filled{false}; //!< Whether the last segment used up the window

    int64_t m_millisecond;
    int64_t m_smoothedRtt{0};
    int64_t m_leastRtt{std::numeric_limits<int64_t>::max()};

    bool m_slowStart{true};
    uint64_t m_roundEnd{0}; //!< A new round begins once more than this is acknowledged
    int64_t m_roundStart{0};
    int64_t m_trainEnd{0}; //!< Last of the closely spaced ACKs that began the round
    int64_t m_roundRtt{0};
    uint32_t m_roundSamples{0};

    int64_t m_epochStart{0};
    uint64_t m_epochSegments{0};
    uint64_t m_credit{0}; //!< Acknowledged segments that have not yet raised the window
};

} // namespace ns3::llm

#endif // LLM_FLOW_NS3_WINDOW_H
