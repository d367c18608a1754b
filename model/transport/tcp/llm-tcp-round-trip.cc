// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-round-trip.h"

#include <algorithm>
#include <cstdlib>

namespace ns3::llm
{

namespace
{

constexpr int64_t LONGEST_TIMEOUT_S = 120;
constexpr int64_t WHEEL_SLOTS = 63;
constexpr int64_t WHEEL_LEVEL_RATIO = 8;

} // namespace

TcpRoundTrip::TcpRoundTrip(const TcpSettings& settings)
    : m_minRto(settings.minRto),
      m_timeout(Max(Seconds(1), settings.minRto)),
      m_leastMargin(settings.rtoMargin.GetTimeStep())
{
}

void
TcpRoundTrip::OnSample(Time sample, uint64_t acked, uint64_t sent)
{
    const int64_t steps = std::max<int64_t>(sample.GetTimeStep(), 1);
    if (m_smoothed == 0)
    {
        m_smoothed = steps;
        m_deviation = 2 * steps;
        m_margin = m_roundDeviation = std::max(m_deviation, m_leastMargin);
        m_roundEnd = sent;
    }
    else
    {
        const int64_t error = steps - m_smoothed;
        m_smoothed += error / 8;
        const int64_t change = std::abs(error) - m_deviation / 4;
        // A round trip that falls is no reason to wait much longer.
        m_deviation += error < 0 && change > 0 ? change / 8 : change;
        m_roundDeviation = std::max(m_roundDeviation, m_deviation);
        m_margin = std::max(m_margin, m_roundDeviation);
        if (acked > m_roundEnd)
        {
            m_margin -= (m_margin - m_roundDeviation) / 4;
            m_roundDeviation = m_leastMargin;
            m_roundEnd = sent;
        }
    }
    m_timeout = Max(TimeStep(m_smoothed + m_margin), m_minRto);
}

void
TcpRoundTrip::BackOff()
{
    m_timeout = Max(Min(m_timeout + m_timeout, Seconds(LONGEST_TIMEOUT_S)), m_minRto);
}

Time
GetKernelTimerExpiry(Time now, Time delay)
{
    const int64_t tick = std::max<int64_t>(MilliSeconds(KERNEL_TICK_MS).GetTimeStep(), 1);
    const int64_t ticks = (delay.GetTimeStep() + tick - 1) / tick;
    int64_t slot = 1;
    while (ticks >= WHEEL_SLOTS * slot)
    {
        slot *= WHEEL_LEVEL_RATIO;
    }
    return TimeStep(((now.GetTimeStep() / tick + ticks) / slot + 1) * slot * tick);
}

} // namespace ns3::llm
