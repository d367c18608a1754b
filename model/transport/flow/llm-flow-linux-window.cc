// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-linux-window.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ns3::llm
{

FlowLinuxWindow::FlowLinuxWindow(const FlowSettings& settings)
    : FlowWindow(settings),
      m_initial(std::max(settings.initialWindow, 1U)),
      m_window{m_initial},
      m_roundTrip(settings)
{
}

void
FlowLinuxWindow::OnHandshake(int64_t now, int64_t sent)
{
    m_roundTrip.OnSample(TimeStep(now - sent), m_acked, m_sent);
    m_use.Reset(TimeStep(now));
    m_lastSend = now;
}

void
FlowLinuxWindow::OnSynTimeouts(uint32_t timeouts)
{
    // One lost SYN is forgiven.
    m_window.size = timeouts > 1 ? 1 : m_window.size;
}

void
FlowLinuxWindow::OnWrite(int64_t now)
{
    if (m_sent > m_acked)
    {
        return;
    }
    const Time idle = TimeStep(now - m_lastSend + std::exchange(m_bulkWait, 0));
    m_law.OnResume(TimeStep(now), idle);
    if (const Time timeout = m_roundTrip.GetTimeout(); idle > timeout)
    {
        m_window = RestartAfterIdle(m_window, m_initial, idle, timeout);
        m_use.Reset(TimeStep(now));
    }
}

uint32_t
FlowLinuxWindow::Admit(int64_t now, uint64_t unsent)
{
    // Messages that leave together share packets, and it is packets that the window counts.
    const bool joins = m_lastPacketRoom > 0 && CountInFlight() > 0 && m_packets.back().time == now;
    const uint64_t room = joins ? m_lastPacketRoom : m_segmentBytes;
    const uint64_t bytes = std::min(unsent, room);
    if ((!joins && CountInFlight() >= m_window.size) || m_sent - m_acked + bytes > m_limit)
    {
        return 0;
    }
    if (joins)
    {
        m_packets.back().end += bytes;
    }
    else
    {
        m_packets.push_back({m_sent + bytes, now});
    }
    m_lastPacketRoom = room - bytes;
    return static_cast<uint32_t>(bytes);
}

void
FlowLinuxWindow::OnSendEnd(int64_t now)
{
    m_use.OnSend(CountInFlight() >= m_window.size, CountInFlight(), m_acked, m_sent);
    m_window = m_use.Decay(m_window, m_initial, TimeStep(now), m_roundTrip.GetTimeout());
}

void
FlowLinuxWindow::OnStream(uint64_t tokens, uint64_t inFlight)
{
    // Slow start goes on to twice what is in flight, and CUBIC only until the window holds that.
    const uint64_t goal = std::clamp<uint64_t>(m_window.threshold, inFlight, 2 * inFlight);
    m_window.size =
        static_cast<uint32_t>(std::clamp<uint64_t>(goal, m_window.size, m_window.size + tokens));
}

void
FlowLinuxWindow::OnAck(int64_t now, uint64_t acked, int64_t /* echo */)
{
    m_acked = std::max(m_acked, acked);
    const std::size_t first = m_firstInFlight;
    while (m_firstInFlight < m_packets.size() && m_packets[m_firstInFlight].end <= acked)
    {
        ++m_firstInFlight;
    }
    if (m_firstInFlight == first)
    {
        return;
    }

    const Time time = TimeStep(now);
    m_roundTrip.OnSample(TimeStep(now - m_packets[first].time), m_acked, m_sent);
    m_law.OnSample(m_window,
                   {time,
                    TimeStep(now - m_packets[m_firstInFlight - 1].time),
                    m_roundTrip.GetSmoothed(),
                    m_acked,
                    m_sent,
                    m_settings.segmentSize});
    if (m_use.MayGrow(m_window))
    {
        m_law.Grow(m_window, static_cast<uint32_t>(m_firstInFlight - first), time);
    }
    if (m_firstInFlight >= CountInFlight())
    {
        m_packets.erase(m_packets.begin(), m_packets.end() - CountInFlight());
        m_firstInFlight = 0;
    }
}

void
FlowLinuxWindow::Shrink(int64_t now, uint32_t timeouts)
{
    m_window.threshold = m_law.OnCongestion(m_window.size);
    m_window.size = timeouts > 0 ? 1 : m_window.threshold;
    if (timeouts > 0)
    {
        m_law = {};
    }
    m_use.Reset(TimeStep(now));
    m_packets.clear();
    m_firstInFlight = 0;
}

FlowRamp
FlowLinuxWindow::GetRamp() const
{
    return {m_segmentBytes, m_limit, m_window.size, m_window.threshold};
}

void
FlowLinuxWindow::OnBulk(const FlowRamp& ramp)
{
    uint64_t size = ramp.segments;
    uint64_t threshold = ramp.threshold;
    const uint64_t acknowledged = ramp.lastSegments;
    if (threshold == TcpWindow().threshold)
    {
        // HyStart ends the first slow start, half a round trip into a train of ACKs so long.
        const auto half = static_cast<uint64_t>(ramp.pathSegments / 2);
        const uint64_t base = ramp.previous >= half ? ramp.previous : size;
        const uint64_t end = std::max<uint64_t>(base + half, TcpCubicLaw::HYSTART_LEAST_WINDOW);
        threshold = size + acknowledged >= end ? end : threshold;
    }
    if (ramp.previous < threshold)
    {
        size = std::min(size + acknowledged, threshold);
    }
    if (size >= threshold)
    {
        size += acknowledged / FlowRamp::SEGMENTS_PER_INCREASE;
    }
    size = std::min(size, std::max(m_limit / m_segmentBytes, ramp.segments));
    m_window = {static_cast<uint32_t>(size), static_cast<uint32_t>(threshold)};

    // What the path does not hold has come to stand in a queue, and has lengthened the round trip.
    constexpr uint32_t SAMPLES = 32; // Enough for the average to follow
    const double queued = static_cast<double>(std::min(size, acknowledged)) - ramp.pathSegments;
    m_bulkWait = std::llround(std::max(queued, 0.0) * ramp.segmentTime);
    for (uint32_t i = 1; queued > 0 && i <= SAMPLES; ++i)
    {
        const double sample = (ramp.pathSegments + queued * i / SAMPLES) * ramp.segmentTime;
        m_roundTrip.OnSample(TimeStep(std::llround(sample)), m_acked, m_sent);
    }
}

uint64_t
FlowLinuxWindow::GetStreamWindow(uint32_t /* tokenBytes */) const
{
    return m_window.size;
}

int64_t
FlowLinuxWindow::GetSmoothedRtt() const
{
    return m_roundTrip.GetSmoothed().GetTimeStep();
}

int64_t
FlowLinuxWindow::GetTimeout() const
{
    return m_roundTrip.GetTimeout().GetTimeStep();
}

} // namespace ns3::llm
