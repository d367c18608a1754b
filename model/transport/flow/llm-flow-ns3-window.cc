// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-ns3-window.h"

#include "../../common/llm-compat.h"

#include "ns3/nstime.h"

#include <algorithm>
#include <cmath>

namespace ns3::llm
{

namespace
{

constexpr uint64_t HYSTART_LEAST_SEGMENTS = 16;
constexpr uint32_t HYSTART_SAMPLES = 8;
constexpr int64_t HYSTART_TRAIN_GAP_MS = 2;
constexpr int64_t HYSTART_LEAST_RISE_MS = 4;
constexpr int64_t HYSTART_MOST_RISE_MS = 1000;
constexpr double CUBIC_SCALE = 0.4;
constexpr double CUBIC_DECREASE = 0.7;
constexpr double FEWEST_ACKS_PER_INCREASE = 2;
constexpr double MOST_ACKS_PER_INCREASE = 20;

/// Before ns-3.42, CUBIC also grows a window that the application does not fill.
constexpr bool GROWS_UNFILLED = !LLM_NS3_AT_LEAST_3_42;

} // namespace

FlowNs3Window::FlowNs3Window(const FlowSettings& settings)
    : FlowWindow(settings),
      m_segments(std::max(settings.initialWindow, 1U)),
      m_millisecond(std::max<int64_t>(MilliSeconds(1).GetTimeStep(), 1))
{
}

int64_t
FlowNs3Window::Measure(int64_t now, int64_t sent) const
{
    // ns-3 takes a sample of zero for a microsecond.
    return std::max((now / m_millisecond - sent / m_millisecond) * m_millisecond,
                    m_millisecond / 1000);
}

void
FlowNs3Window::OnHandshake(int64_t now, int64_t sent)
{
    m_smoothedRtt = Measure(now, sent);
}

uint32_t
FlowNs3Window::Admit(int64_t /* now */, uint64_t unsent)
{
    const uint64_t bytes = std::min(unsent, m_segmentBytes);
    const uint64_t inFlight = m_sent + bytes - m_acked;
    if (inFlight > std::min(m_segments * m_segmentBytes, m_limit))
    {
        return 0;
    }
    m_filled = inFlight + m_segmentBytes > m_segments * m_segmentBytes;
    return static_cast<uint32_t>(bytes);
}

void
FlowNs3Window::Shrink(int64_t /* now */, uint32_t timeouts)
{
    // ns-3 lowers the threshold at each timeout, and at the second the window is one segment.
    m_segments = timeouts > 1 ? 1 : m_segments;
    m_threshold =
        std::max<uint64_t>(std::llround(static_cast<double>(m_segments) * CUBIC_DECREASE), 2);
    m_segments = timeouts > 0 ? 1 : m_threshold;
    m_slowStart = timeouts > 0;
    m_epochSegments = 0;
}

void
FlowNs3Window::OnAck(int64_t now, uint64_t acked, int64_t echo)
{
    if (acked <= m_acked)
    {
        return;
    }
    const uint64_t segments = acked / m_segmentBytes - m_acked / m_segmentBytes;
    m_acked = acked;
    if (m_segments * m_segmentBytes >= m_limit)
    {
        return;
    }

    m_smoothedRtt += (Measure(now, echo) - m_smoothedRtt) / 8;
    m_leastRtt = std::min(m_leastRtt, m_smoothedRtt);
    m_slowStart = m_slowStart && m_segments < m_threshold && !ShouldLeaveSlowStart(now);
    if (!m_filled && !GROWS_UNFILLED)
    {
        return;
    }
    if (!m_slowStart)
    {
        GrowCubic(now, segments);
        return;
    }
    if (m_acked > m_roundEnd)
    {
        m_roundEnd = m_sent;
        m_roundStart = m_trainEnd = now;
        m_roundSamples = 0;
    }
    m_segments += segments;
}

bool
FlowNs3Window::ShouldLeaveSlowStart(int64_t now)
{
    if (m_segments < HYSTART_LEAST_SEGMENTS)
    {
        return false;
    }
    if (now - m_trainEnd <= HYSTART_TRAIN_GAP_MS * m_millisecond)
    {
        m_trainEnd = now;
        if (now - m_roundStart > m_leastRtt)
        {
            return true;
        }
    }
    if (m_roundSamples < HYSTART_SAMPLES)
    {
        m_roundRtt = m_roundSamples++ == 0 ? m_smoothedRtt : std::min(m_roundRtt, m_smoothedRtt);
        return false;
    }
    return m_roundRtt - m_leastRtt > std::clamp(m_leastRtt,
                                                HYSTART_LEAST_RISE_MS * m_millisecond,
                                                HYSTART_MOST_RISE_MS * m_millisecond);
}

void
FlowNs3Window::GrowCubic(int64_t now, uint64_t segments)
{
    if (segments == 0)
    {
        return;
    }
    if (m_epochSegments == 0)
    {
        m_epochStart = now;
        m_epochSegments = m_segments;
    }
    const double age = static_cast<double>(now + m_leastRtt - m_epochStart) /
                       static_cast<double>(1000 * m_millisecond);
    const auto window = static_cast<double>(m_segments);
    const double lead =
        static_cast<double>(m_epochSegments) + std::floor(CUBIC_SCALE * age * age * age) - window;
    const auto acksPerIncrease = static_cast<uint64_t>(
        lead > 0 ? std::clamp(window / lead, FEWEST_ACKS_PER_INCREASE, MOST_ACKS_PER_INCREASE)
                 : MOST_ACKS_PER_INCREASE);
    m_credit += segments;
    if (m_credit >= acksPerIncrease)
    {
        m_credit -= acksPerIncrease;
        ++m_segments;
    }
}

FlowRamp
FlowNs3Window::GetRamp() const
{
    return {m_segmentBytes, m_limit, m_segments, m_threshold};
}

void
FlowNs3Window::OnBulk(const FlowRamp& ramp)
{
    m_segments = ramp.segments;
}

uint64_t
FlowNs3Window::GetStreamWindow(uint32_t tokenBytes) const
{
    return m_segments * m_segmentBytes / tokenBytes;
}

int64_t
FlowNs3Window::GetSmoothedRtt() const
{
    return m_smoothedRtt;
}

int64_t
FlowNs3Window::GetTimeout() const
{
    return std::max(m_smoothedRtt + m_settings.rtoMargin.GetTimeStep(),
                    m_settings.minRto.GetTimeStep());
}

double
FlowNs3Window::GetSlowestAlone(uint64_t bytes, double byteTime, double roundTrip) const
{
    const auto segment = static_cast<double>(m_segmentBytes);
    const auto limit = static_cast<double>(m_limit - m_limit % m_segmentBytes);
    double window = std::min(static_cast<double>(m_segments) * segment, limit);
    auto left = static_cast<double>(bytes);
    double stalled = 0;
    while (window < limit && left > window && window * byteTime < roundTrip)
    {
        const bool trainsMeet = window >= HYSTART_LEAST_SEGMENTS * segment &&
                                roundTrip - window * byteTime <=
                                    static_cast<double>(HYSTART_TRAIN_GAP_MS * m_millisecond);
        stalled += roundTrip;
        left -= window;
        window *= m_slowStart && !trainsMeet ? 2 : 1 + 1 / MOST_ACKS_PER_INCREASE;
    }
    window = std::min(window, limit);
    const double rounds = window * byteTime < roundTrip ? std::ceil(left / window) - 1 : 0;
    return stalled + rounds * roundTrip + (left - rounds * window) * byteTime;
}

} // namespace ns3::llm
