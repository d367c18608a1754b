// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_CUBIC_LAW_H
#define LLM_TCP_CUBIC_LAW_H

#include "llm-tcp-window.h"

#include "ns3/nstime.h"

#include <cstdint>
#include <optional>

namespace ns3::llm
{

/// Slow start, HyStart and CUBIC (RFC 9438) as Linux has them. ns-3's TcpCubic has other constants,
/// and changes from release to release.
class TcpCubicLaw
{
  public:
    // HyStart ends slow start, in a window of this many packets or more, on either of two signs.
    static constexpr uint32_t HYSTART_LEAST_WINDOW = 16;

    // A round's ACKs have come this closely for half of the least round trip plus an allowance: the
    // time to send these bytes at twice the present rate, up to a limit.
    static constexpr int64_t HYSTART_TRAIN_GAP_US = 2000;
    static constexpr double HYSTART_ALLOWANCE_BYTES = 4 * 65536;
    static constexpr int64_t HYSTART_MOST_ALLOWANCE_US = 1000;

    // More than this many samples of a round all exceed the least round trip by an eighth of it,
    // within these limits.
    static constexpr uint32_t HYSTART_SAMPLES = 8;
    static constexpr int64_t HYSTART_LEAST_RISE_US = 4000;
    static constexpr int64_t HYSTART_MOST_RISE_US = 16000;

    /// What an ACK of new data shows.
    struct Sample
    {
        Time now;
        Time roundTrip; //!< Of the newest packet that it covers
        Time smoothed;
        uint64_t acked{0}; //!< All bytes so far, with this ACK's
        uint64_t sent{0};
        uint32_t segmentSize{0};
    };

    /// Call before Grow. It may end slow start.
    void OnSample(TcpWindow& window, const Sample& sample);

    /// Call for an ACK of `packets`, if TcpWindowUse::MayGrow.
    void Grow(TcpWindow& window, uint32_t packets, Time now);

    /// Call before a send with nothing in flight: the curve stands still while the sender is idle.
    void OnResume(Time now, Time idle);

    /// Returns the new threshold after a loss or an ECN mark.
    uint32_t OnCongestion(uint32_t size);

  private:
    bool ShouldLeaveSlowStart(const TcpWindow& window, const Sample& sample);

    /// How many acknowledged packets raise the window by one.
    uint32_t GetPacketsPerIncrease(uint32_t size, uint32_t packets, Time now);

    Time m_leastRoundTrip{Time::Max()};

    bool m_leftSlowStart{false};
    uint64_t m_roundEnd{0};
    Time m_roundStart;
    Time m_trainEnd;
    Time m_roundLeast;
    uint32_t m_roundSamples{0};

    std::optional<Time> m_epoch; //!< When the curve began
    uint32_t m_lastMost{0};      //!< The window at the last loss
    uint32_t m_plateau{0};
    double m_secondsToPlateau{0};
    uint32_t m_renoSize{0}; //!< What Reno would have reached
    uint32_t m_renoCredit{0};
    uint32_t m_credit{0}; //!< Acknowledged packets that have not yet raised the window
};

} // namespace ns3::llm

#endif // LLM_TCP_CUBIC_LAW_H
