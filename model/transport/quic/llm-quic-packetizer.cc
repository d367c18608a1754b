// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-packetizer.h"

#include <algorithm>

namespace ns3::llm
{

QuicPacketizer::QuicPacketizer(QuicHandshake handshake,
                               QuicOutbox& outbox,
                               size_t datagramBytes,
                               size_t largestWindow)
    : m_handshake(std::move(handshake)),
      m_outbox(outbox),
      m_datagramBytes(datagramBytes),
      m_recovery(*this, datagramBytes, largestWindow),
      m_peerHeldBack(m_handshake.IsClient())
{
    if (!m_handshake.IsClient())
    {
        m_allowance = 0;
    }
}

std::vector<QuicFrame>
QuicPacketizer::Receive(QuicDatagram datagram, size_t bytes)
{
    if (m_allowance)
    {
        *m_allowance += 3 * bytes;
    }
    for (auto& packet : datagram.packets)
    {
        m_unreadable.emplace_back(std::move(packet), Simulator::Now());
    }
    std::vector<QuicFrame> streamFrames;
    for (auto it = m_unreadable.begin(); it != m_unreadable.end();)
    {
        if (!m_handshake.CanRead(it->first))
        {
            ++it;
            continue;
        }
        Read(it->first, it->second, streamFrames);
        m_unreadable.erase(it);
        it = m_unreadable.begin(); // It may have brought keys
    }
    if (m_peerHeldBack)
    {
        m_recovery.SetIdleProbeSpace(m_handshake.CanSend(HANDSHAKE_SPACE) ? HANDSHAKE_SPACE
                                                                          : INITIAL_SPACE);
    }
    return streamFrames;
}

void
QuicPacketizer::Read(QuicPacket& packet, Time arrival, std::vector<QuicFrame>& streamFrames)
{
    if (m_handshake.IsDiscarded(packet.space))
    {
        return;
    }
    const bool done = packet.Has(QuicFrame::Type::HANDSHAKE_DONE);
    if (done || (packet.ack && packet.space == HANDSHAKE_SPACE))
    {
        m_peerHeldBack = false;
        m_recovery.SetIdleProbeSpace(std::nullopt);
    }
    m_acks.at(packet.space).OnReceived(packet, arrival);
    if (packet.ack)
    {
        m_recovery.OnAck(packet.space, *packet.ack);
    }
    for (auto& frame : packet.frames)
    {
        if (frame.type == QuicFrame::Type::CRYPTO)
        {
            m_handshake.Receive(packet.space, std::move(frame));
        }
        else if (frame.IsStream() || frame.type == QuicFrame::Type::RESET_STREAM)
        {
            streamFrames.push_back(std::move(frame));
        }
    }
    if (packet.space == HANDSHAKE_SPACE && !m_handshake.IsClient())
    {
        m_allowance.reset();
        Discard(INITIAL_SPACE);
        m_handshakeDoneDue = m_handshake.IsComplete();
    }
    if (done || m_handshakeDoneDue)
    {
        Discard(HANDSHAKE_SPACE);
    }
}

void
QuicPacketizer::Discard(QuicSpace space)
{
    if (m_handshake.Discard(space))
    {
        m_recovery.Discard(space);
        m_acks.at(space) = {};
    }
}

void
QuicPacketizer::OnAcknowledged(const QuicPacket& packet)
{
    if (packet.ack)
    {
        m_acks.at(packet.space).Forget(packet.ack->ranges.front().last);
    }
    for (const auto& frame : packet.frames)
    {
        if (frame.type == QuicFrame::Type::CRYPTO)
        {
            m_handshake.GetOutput(packet.space).OnAcknowledged(frame);
        }
        m_outbox.OnAcknowledged(frame);
    }
}

void
QuicPacketizer::OnLost(const QuicPacket& packet)
{
    m_handshakeDoneDue = m_handshakeDoneDue || packet.Has(QuicFrame::Type::HANDSHAKE_DONE);
    for (const auto& frame : packet.frames)
    {
        if (frame.type == QuicFrame::Type::CRYPTO)
        {
            m_handshake.GetOutput(packet.space).OnLost(frame);
        }
        m_outbox.OnLost(frame);
    }
}

void
QuicPacketizer::OnTimeout()
{
    if (const auto space = m_recovery.OnTimeout())
    {
        m_probesLeft = QuicRecovery::PROBES;
        if (!HasData(*space))
        {
            m_pingDue = space;
        }
    }
}

Ptr<Packet>
QuicPacketizer::Next(uint32_t connection)
{
    if (!IsHeldBack() && HasPassed(m_recovery.GetDeadline()))
    {
        OnTimeout();
    }
    const bool mayElicit = m_probesLeft > 0 || HasPassed(m_recovery.GetSendTime());
    const size_t limit = std::min(m_datagramBytes, m_allowance.value_or(m_datagramBytes));
    QuicDatagram datagram{connection, {}};
    size_t size = 0;
    for (const auto space : QUIC_SPACES)
    {
        if (auto packet = MakePacket(space, limit - size, mayElicit))
        {
            size += packet->GetSize();
            datagram.packets.push_back(std::move(*packet));
        }
    }
    if (size == 0)
    {
        m_probesLeft = 0;
        if (!mayElicit && HasData())
        {
            m_recovery.GetCongestion().OnBacklog();
        }
        return nullptr;
    }
    if (auto& first = datagram.packets.front(); first.space == INITIAL_SPACE &&
                                                size < QUIC_LEAST_DATAGRAM_BYTES &&
                                                (m_handshake.IsClient() || !first.frames.empty()))
    {
        first.padding = QUIC_LEAST_DATAGRAM_BYTES - std::exchange(size, QUIC_LEAST_DATAGRAM_BYTES);
    }
    if (m_allowance)
    {
        *m_allowance -= size;
    }
    m_probesLeft -= m_probesLeft > 0 ? 1 : 0;
    const auto wire = datagram.ToPacket();
    for (auto& packet : datagram.packets)
    {
        if (packet.space == HANDSHAKE_SPACE && m_handshake.IsClient())
        {
            Discard(INITIAL_SPACE);
        }
        m_recovery.OnSent(std::move(packet));
    }
    return wire;
}

std::optional<QuicPacket>
QuicPacketizer::MakePacket(QuicSpace space, size_t room, bool mayElicit)
{
    auto& acks = m_acks.at(space);
    const bool elicits = mayElicit && HasData(space);
    if (!(elicits || HasPassed(acks.GetDeadline())) || (space == INITIAL_SPACE && IsHeldBack()))
    {
        return std::nullopt;
    }
    QuicPacket packet;
    packet.space = space;
    packet.zeroRtt =
        space == APPLICATION_SPACE && m_handshake.IsClient() && !m_handshake.IsComplete();
    packet.number = m_recovery.GetNextNumber(space);
    packet.ack = acks.MakeAck();
    if (packet.GetSize() + QuicFrame::LEAST_ROOM > room)
    {
        return std::nullopt;
    }
    acks.OnAckSent();
    if (!elicits)
    {
        return packet;
    }
    if (m_pingDue == space)
    {
        m_pingDue.reset();
        packet.frames.emplace_back(QuicFrame::Type::PING);
    }
    if (space == APPLICATION_SPACE && std::exchange(m_handshakeDoneDue, false))
    {
        packet.frames.emplace_back(QuicFrame::Type::HANDSHAKE_DONE);
    }
    while (m_handshake.HasOutput(space) && packet.GetSize() + QuicFrame::LEAST_ROOM <= room)
    {
        QuicFrame frame(QuicFrame::Type::CRYPTO);
        m_handshake.GetOutput(space).Fill(frame, room - packet.GetSize());
        packet.frames.push_back(std::move(frame));
    }
    if (space == APPLICATION_SPACE)
    {
        m_outbox.Fill(packet.frames, room - packet.GetSize());
    }
    return packet;
}

bool
QuicPacketizer::HasData(QuicSpace space) const
{
    return m_handshake.CanSend(space) &&
           (m_pingDue == space || m_handshake.HasOutput(space) ||
            (space == APPLICATION_SPACE && (m_handshakeDoneDue || m_outbox.HasData())));
}

bool
QuicPacketizer::HasData() const
{
    return HasData(INITIAL_SPACE) || HasData(HANDSHAKE_SPACE) || HasData(APPLICATION_SPACE);
}

bool
QuicPacketizer::IsHeldBack() const
{
    return m_allowance && *m_allowance < QUIC_LEAST_DATAGRAM_BYTES;
}

Deadline
QuicPacketizer::GetDeadline() const
{
    if (IsHeldBack())
    {
        return std::nullopt;
    }
    // The other spaces acknowledge at once.
    const auto deadline =
        Earliest(m_recovery.GetDeadline(), m_acks[APPLICATION_SPACE].GetDeadline());
    return HasData() ? Earliest(deadline, m_recovery.GetSendTime()) : deadline;
}

void
QuicPacketizer::Ping()
{
    m_pingDue = APPLICATION_SPACE;
}

bool
QuicPacketizer::IsWaiting() const
{
    return m_recovery.HasInFlight() || !m_handshake.IsComplete();
}

} // namespace ns3::llm
