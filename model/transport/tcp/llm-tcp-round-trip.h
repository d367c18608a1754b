// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_ROUND_TRIP_H
#define LLM_TCP_ROUND_TRIP_H

#include "llm-tcp-settings.h"

#include "ns3/nstime.h"

#include <cstdint>

namespace ns3::llm
{

/// Linux's estimate of the round trip, and its retransmission timeout. Unlike in RFC 6298, the
/// minimum applies to the margin over the round trip, and the margin falls only once a round.
class TcpRoundTrip
{
  public:
    explicit TcpRoundTrip(const TcpSettings& settings);

    /// The handshake gives the first sample, and each ACK of new data another: the age of the
    /// oldest packet that it covers.
    /// @param acked, sent all bytes so far, which tell when a round ends
    void OnSample(Time sample, uint64_t acked, uint64_t sent);

    /// Doubles the timeout until the next sample.
    void BackOff();

    /// Zero before the first sample.
    Time GetSmoothed() const
    {
        return TimeStep(m_smoothed);
    }

    Time GetTimeout() const
    {
        return m_timeout;
    }

  private:
    Time m_minRto;
    Time m_timeout;

    // In time steps. The deviations are four times the mean deviation.
    int64_t m_leastMargin;
    int64_t m_smoothed{0};
    int64_t m_deviation{0};
    int64_t m_roundDeviation{0}; //!< The largest of this round
    int64_t m_margin{0};
    uint64_t m_roundEnd{0};
};

inline constexpr int64_t KERNEL_TICK_MS = 4;

/// When a kernel timer fires that is set at `now` for `delay`. A kernel with HZ=250 counts ticks of
/// 4 ms, and its timer wheel rounds up to 32 ms beyond 63 ticks, to 256 ms beyond 504, and so on.
Time GetKernelTimerExpiry(Time now, Time delay);

} // namespace ns3::llm

#endif // LLM_TCP_ROUND_TRIP_H
