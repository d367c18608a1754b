// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-recovery.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

namespace
{

constexpr uint64_t PACKET_THRESHOLD = 3;
constexpr int64_t GRANULARITY_MS = 1;
constexpr int64_t PERSISTENT_CONGESTION_TIMEOUTS = 3;

} // namespace

QuicRecovery::QuicRecovery(Listener& listener, size_t datagramBytes, size_t largestWindow)
    : m_listener(listener),
      m_congestion(datagramBytes, largestWindow)
{
}

void
QuicRecovery::OnSent(QuicPacket packet)
{
    auto& space = m_spaces.at(packet.space);
    const size_t bytes = packet.frames.empty() ? 0 : packet.GetSize();
    if (bytes > 0)
    {
        ++space.inFlight;
        space.lastEliciting = Simulator::Now();
        m_congestion.OnSent(bytes, m_roundTrip.smoothed);
    }
    for (auto& frame : packet.frames)
    {
        frame.data = Bytes();
    }
    space.sent.emplace(space.nextNumber++, Sent{std::move(packet), Simulator::Now(), bytes});
}

void
QuicRecovery::OnAck(QuicSpace which, const QuicAck& ack)
{
    auto& space = m_spaces.at(which);
    const uint64_t largest = ack.ranges.front().last;
    std::vector<Sent> acknowledged;
    bool eliciting = false;
    for (auto range = ack.ranges.rbegin(); range != ack.ranges.rend(); ++range)
    {
        for (auto it = space.sent.lower_bound(range->first);
             it != space.sent.end() && it->first <= range->last;
             it = space.sent.erase(it))
        {
            eliciting = eliciting || it->second.bytesInFlight > 0;
            acknowledged.push_back(std::move(it->second));
        }
    }
    if (acknowledged.empty())
    {
        return;
    }
    m_lastEvent = Simulator::Now();
    space.largestAcknowledged = std::max(space.largestAcknowledged, largest);
    if (eliciting && acknowledged.back().packet.number == largest)
    {
        m_firstSample = m_roundTrip.measured ? m_firstSample : m_lastEvent;
        m_roundTrip.Sample(m_lastEvent - acknowledged.back().time,
                           m_confirmed ? Min(ack.delay, MilliSeconds(QUIC_MAX_ACK_DELAY_MS))
                                       : ack.delay);
    }
    DetectLosses(space);
    for (const auto& sent : acknowledged)
    {
        if (sent.bytesInFlight > 0)
        {
            --space.inFlight;
            m_congestion.OnAcknowledged(sent.bytesInFlight, sent.time);
        }
        m_listener.OnAcknowledged(sent.packet);
    }
    if (!m_idleProbeSpace)
    {
        m_timeouts = 0;
    }
}

void
QuicRecovery::DetectLosses(Space& space)
{
    const Time delay =
        Max(9 * Max(m_roundTrip.smoothed, m_roundTrip.latest) / 8, MilliSeconds(GRANULARITY_MS));
    bool persistent = false;
    Time runStart = Time::Max(); // Of losses with no acknowledged packet between them
    uint64_t runNext = 0;
    space.lossTime.reset();
    for (auto it = space.sent.begin();
         it != space.sent.end() && it->first < space.largestAcknowledged;
         it = space.sent.erase(it))
    {
        const auto& [number, sent] = *it;
        if (number + PACKET_THRESHOLD > space.largestAcknowledged && !HasPassed(sent.time + delay))
        {
            space.lossTime = sent.time + delay;
            break;
        }
        if (std::exchange(runNext, number + 1) != number)
        {
            runStart = Time::Max();
        }
        if (sent.bytesInFlight == 0)
        {
            continue;
        }
        if (m_roundTrip.measured && sent.time > m_firstSample)
        {
            runStart = Min(runStart, sent.time);
            persistent = persistent ||
                         sent.time - runStart >
                             PERSISTENT_CONGESTION_TIMEOUTS * GetProbeTimeout(APPLICATION_SPACE);
        }
        --space.inFlight;
        m_congestion.OnLost(sent.bytesInFlight, sent.time);
        m_listener.OnLost(sent.packet);
    }
    if (persistent)
    {
        m_congestion.OnPersistentCongestion();
    }
}

void
QuicRecovery::Discard(QuicSpace space)
{
    for (const auto& [number, sent] : std::exchange(m_spaces.at(space), {}).sent)
    {
        m_congestion.Forget(sent.bytesInFlight);
    }
    m_timeouts = 0;
    m_confirmed = m_confirmed || space == HANDSHAKE_SPACE;
}

bool
QuicRecovery::HasInFlight() const
{
    return std::any_of(m_spaces.begin(), m_spaces.end(), [](const auto& space) {
        return space.inFlight > 0;
    });
}

void
QuicRecovery::SetIdleProbeSpace(std::optional<QuicSpace> space)
{
    m_idleProbeSpace = space;
}

Time
QuicRecovery::GetProbeTimeout(QuicSpace space) const
{
    return m_roundTrip.GetTimeout(MilliSeconds(GRANULARITY_MS)) +
           MilliSeconds(space == APPLICATION_SPACE ? QUIC_MAX_ACK_DELAY_MS : 0);
}

std::optional<QuicRecovery::Timeout>
QuicRecovery::GetTimeout() const
{
    std::optional<Timeout> first;
    const auto offer = [&](const Timeout& timeout) {
        first = first && first->time <= timeout.time ? *first : timeout;
    };
    for (const auto space : QUIC_SPACES)
    {
        if (const auto& time = m_spaces.at(space).lossTime)
        {
            offer({*time, space, false});
        }
    }
    if (first)
    {
        return first;
    }
    const int64_t backOff = int64_t{1} << std::min(m_timeouts, 20U);
    for (const auto space : QUIC_SPACES)
    {
        if (m_spaces.at(space).inFlight > 0 && (space != APPLICATION_SPACE || m_confirmed))
        {
            offer(
                {m_spaces.at(space).lastEliciting + backOff * GetProbeTimeout(space), space, true});
        }
    }
    if (!first && m_idleProbeSpace)
    {
        offer(
            {m_lastEvent + backOff * GetProbeTimeout(*m_idleProbeSpace), *m_idleProbeSpace, true});
    }
    return first;
}

Deadline
QuicRecovery::GetDeadline() const
{
    const auto timeout = GetTimeout();
    return timeout ? Deadline(timeout->time) : std::nullopt;
}

std::optional<QuicSpace>
QuicRecovery::OnTimeout()
{
    const auto timeout = GetTimeout();
    if (!timeout)
    {
        return std::nullopt;
    }
    m_lastEvent = Simulator::Now();
    if (!timeout->probes)
    {
        DetectLosses(m_spaces.at(timeout->space));
        return std::nullopt;
    }
    ++m_timeouts;
    // The probes repeat the oldest data of every space, which is what the peer most likely lacks.
    for (const auto& space : m_spaces)
    {
        uint32_t left = PROBES;
        for (auto it = space.sent.begin(); it != space.sent.end() && left > 0; ++it)
        {
            if (it->second.bytesInFlight > 0)
            {
                --left;
                m_listener.OnLost(it->second.packet);
            }
        }
    }
    return timeout->space;
}

} // namespace ns3::llm
