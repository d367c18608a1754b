// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-stream.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

FlowStreamClock::FlowStreamClock(const Start& start)
    : m_start(start),
      m_lastSent(start.time),
      m_freeAt(start.time)
{
}

bool
FlowStreamClock::IsSteadyUntil(int64_t sent) const
{
    return !m_start.path->IsDown(m_start.time) &&
           m_start.path->GetNextChange(m_start.time) > sent + m_start.delay;
}

int64_t
FlowStreamClock::Pass(int64_t sent)
{
    if (m_giveUp != FlowPath::NEVER)
    {
        return FlowPath::NEVER;
    }
    if (sent > m_lastSent)
    {
        m_gap = sent - std::exchange(m_lastSent, sent);
    }
    if (IsSteadyUntil(sent))
    {
        return m_lastArrival = std::max(m_lastArrival, sent + m_start.delay);
    }

    const auto& path = *m_start.path;
    int64_t leaves = WaitForWindow(std::max(sent, m_freeAt));
    int64_t arrival = path.Cross(leaves, m_start.headBytes);
    if (arrival == FlowPath::NEVER)
    {
        const auto retry = FindRetry(leaves);
        if (retry.kind == FlowRetry::Kind::GIVE_UP)
        {
            m_giveUp = retry.time;
            return FlowPath::NEVER;
        }
        leaves = m_roundStart = retry.time;
        const auto packets = retry.kind == FlowRetry::Kind::TIMEOUT ? 1 : m_start.window;
        m_roundBytes = static_cast<int64_t>(packets) * m_start.segmentBytes;
        m_room = m_roundBytes - m_start.tokenBytes;
        arrival = path.Cross(leaves, m_start.headBytes);
    }
    m_freeAt = path.GetSendEnd(leaves, m_start.tokenBytes);
    return m_lastArrival = std::max(m_lastArrival, arrival + m_start.wait);
}

int64_t
FlowStreamClock::WaitForWindow(int64_t time)
{
    if (m_roundBytes == 0)
    {
        return time;
    }
    if (m_room < m_start.tokenBytes)
    {
        m_roundStart += m_start.roundTrip;
        m_room = m_roundBytes *= 2;
    }
    else if (time >= m_roundStart + m_start.roundTrip)
    {
        m_roundBytes = 0;
    }
    m_room -= m_start.tokenBytes;
    return std::max(time, m_roundStart);
}

FlowRetry
FlowStreamClock::FindRetry(int64_t lost) const
{
    const auto& path = *m_start.path;
    const int64_t roundTrip = m_start.roundTrip;
    const auto getsThrough = [&](int64_t time) {
        return path.Cross(time, m_start.headBytes) != FlowPath::NEVER;
    };

    // Chunks follow until the window is full. Streaming has grown it to two round trips' worth.
    auto backoff = m_start.backoff;
    int64_t last = lost;
    if (m_gap > 0 && m_roundBytes == 0)
    {
        const int64_t inFlight = roundTrip / m_gap;
        for (int64_t left = std::max(static_cast<int64_t>(m_start.window) - inFlight, inFlight);
             left > 1 && last + m_gap < lost + backoff.timeout;
             --left)
        {
            last += m_gap;
            if (getsThrough(last) && getsThrough(last + roundTrip))
            {
                return {FlowRetry::Kind::REPAIR, last + roundTrip};
            }
        }
    }
    if (backoff.probe > 0)
    {
        backoff.probe =
            last > lost ? std::min(last - lost + 2 * roundTrip, backoff.timeout) : backoff.timeout;
    }
    auto retry = backoff.FindRetry(lost, m_start.headBytes, path, m_start.back);
    // A probe is the newest chunk, and only its ACK shows that the others are missing.
    if (retry.kind == FlowRetry::Kind::REPAIR && last > lost && getsThrough(retry.time + roundTrip))
    {
        retry.time += roundTrip;
    }
    return retry;
}

TokenTimes
FlowStreamClock::Pass(const TokenTimes& sent, int64_t before)
{
    TokenTimes arrivals;
    if (sent.GetPieces().empty())
    {
        return arrivals;
    }
    const auto& last = sent.GetPieces().back();
    if (IsSteadyUntil(last.GetChunkTime(last.GetChunkCount() - 1)))
    {
        arrivals.AppendDelayed(sent,
                               m_start.delay,
                               std::min(before, FlowPath::NEVER - m_start.delay) + m_start.delay);
        return arrivals;
    }
    sent.ForEachChunk([&](const Time& time, uint32_t tokens) {
        const int64_t arrival =
            time.GetTimeStep() < before ? Pass(time.GetTimeStep()) : FlowPath::NEVER;
        if (arrival != FlowPath::NEVER)
        {
            arrivals.AddChunk(arrival, tokens);
        }
    });
    return arrivals;
}

FlowPassage::FlowPassage(std::shared_ptr<const TokenPassage> earlier,
                         int64_t delay,
                         const FlowStreamClock& clock)
    : m_earlier(std::move(earlier)),
      m_delay(delay),
      m_clock(clock)
{
}

TokenTimes
FlowPassage::GetEntries(const TokenTimes& made) const
{
    TokenTimes entries;
    entries.AppendDelayed(m_earlier ? m_earlier->Carry(made) : made, m_delay, FlowPath::NEVER);
    return entries;
}

TokenTimes
FlowPassage::Carry(const TokenTimes& made) const
{
    return FlowStreamClock(m_clock).Pass(GetEntries(made), FlowPath::NEVER);
}

} // namespace ns3::llm
