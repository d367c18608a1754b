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
    if (start.countsPackets)
    {
        StartRounds(start.time, start.window);
    }
}

void
FlowStreamClock::StartRounds(int64_t time, uint64_t packets)
{
    m_roundStart = time;
    m_room = m_roundBytes = static_cast<int64_t>(packets) * m_start.segmentBytes;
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
    const bool joins = sent == m_lastSent && m_lastArrival > 0;
    if (sent > m_lastSent)
    {
        m_gap = sent - std::exchange(m_lastSent, sent);
    }
    int64_t leaves = WaitForWindow(std::max(sent, m_freeAt), joins);
    if (IsSteadyUntil(leaves))
    {
        return m_lastArrival = std::max(m_lastArrival, leaves + m_start.delay);
    }

    const auto& path = *m_start.path;
    int64_t arrival = path.Cross(leaves, m_start.headBytes);
    if (arrival == FlowPath::NEVER)
    {
        const auto retry = FindRetry(leaves);
        if (retry.kind == FlowRetry::Kind::GIVE_UP)
        {
            m_giveUp = retry.time;
            return FlowPath::NEVER;
        }
        leaves = retry.time;
        StartRounds(leaves, retry.kind == FlowRetry::Kind::TIMEOUT ? 1 : m_start.window);
        m_room -= m_start.tokenBytes;
        m_recovering = true;
        arrival = path.Cross(leaves, m_start.headBytes);
    }
    m_freeAt = path.GetSendEnd(leaves, m_start.tokenBytes);
    return m_lastArrival = std::max(m_lastArrival, arrival + m_start.wait);
}

int64_t
FlowStreamClock::WaitForWindow(int64_t time, bool joins)
{
    if (m_roundBytes == 0)
    {
        return time;
    }
    // Chunks that have waited for the round share its packets.
    const auto getCost = [&]() -> int64_t {
        if (!m_start.countsPackets || time < m_roundStart)
        {
            return m_start.tokenBytes;
        }
        return joins ? 0 : std::max(m_start.segmentBytes, m_start.tokenBytes);
    };
    if (m_room < getCost())
    {
        m_roundStart += m_start.roundTrip;
        m_room = m_roundBytes *= 2;
    }
    else if (time >= m_roundStart + m_start.roundTrip)
    {
        m_roundBytes = 0;
        m_recovering = false;
    }
    m_room -= getCost();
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
    if (m_gap > 0 && !m_recovering)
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
        // The timeout runs from the oldest chunk whose ACK the outage has taken.
        int64_t oldest = lost;
        const int64_t earliest = std::max(m_start.time, lost - roundTrip);
        while (last > lost && oldest - m_gap >= earliest &&
               m_start.back->Cross(path.GetArrival(oldest - m_gap, m_start.headBytes), 0) ==
                   FlowPath::NEVER)
        {
            oldest -= m_gap;
        }
        const int64_t latest = std::max<int64_t>(oldest + backoff.timeout - lost, 1);
        backoff.probe = last > lost ? std::min(last - lost + 2 * roundTrip, latest) : latest;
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
    for (const auto& piece : sent.GetPieces())
    {
        const uint32_t chunks = piece.GetChunkCount();
        const int64_t last = piece.GetChunkTime(chunks - 1);
        const bool steady = last < before && IsSteadyUntil(last);
        for (uint32_t i = 0; i < chunks && piece.GetChunkTime(i) < before; ++i)
        {
            // The rest of a stretch stays one piece, once nothing can hold its tokens back.
            if (steady && m_roundBytes == 0 && i + 1 < chunks &&
                m_lastArrival <= piece.GetChunkTime(i) + m_start.delay)
            {
                arrivals.AddPiece(
                    {piece.page, piece.first + i, chunks - i, piece.time + m_start.delay});
                Pass(piece.GetChunkTime(chunks - 2));
                Pass(last);
                break;
            }
            if (const int64_t arrival = Pass(piece.GetChunkTime(i)); arrival != FlowPath::NEVER)
            {
                arrivals.AddChunk(arrival, piece.page ? 1 : piece.tokens);
            }
        }
    }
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
