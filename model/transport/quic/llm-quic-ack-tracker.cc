// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-ack-tracker.h"

namespace ns3::llm
{

void
QuicAckTracker::OnReceived(const QuicPacket& packet, Time arrival)
{
    constexpr size_t MAX_RANGES = 32;
    m_received += QuicRange(packet.number, packet.number + 1);
    if (m_received.iterative_size() > MAX_RANGES)
    {
        m_received.erase(m_received.begin());
    }
    m_disordered = m_disordered || packet.number != m_expected;
    if (packet.number >= m_expected)
    {
        m_expected = packet.number + 1;
        m_largestArrival = arrival;
    }
    if (!packet.frames.empty())
    {
        const bool second = m_deadline.has_value();
        const bool atOnce = second || m_disordered || packet.space != APPLICATION_SPACE;
        m_deadline = arrival + MilliSeconds(atOnce ? 0 : QUIC_MAX_ACK_DELAY_MS);
    }
}

std::optional<QuicAck>
QuicAckTracker::MakeAck() const
{
    if (!m_deadline)
    {
        return std::nullopt;
    }
    QuicAck ack{Simulator::Now() - m_largestArrival, {}};
    for (auto range = m_received.rbegin(); range != m_received.rend(); ++range)
    {
        ack.ranges.push_back({range->lower(), range->upper() - 1});
    }
    return ack;
}

void
QuicAckTracker::OnAckSent()
{
    m_deadline.reset();
    m_disordered = false;
}

void
QuicAckTracker::Forget(uint64_t largest)
{
    m_received -= QuicRange(0, largest);
}

} // namespace ns3::llm
