// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-handshake.h"

#include <utility>

namespace ns3::llm
{

namespace
{

// Round sizes of TLS's messages, with X25519 and an ECDSA key.
constexpr uint32_t CLIENT_HELLO_BYTES = 512;
constexpr uint32_t SERVER_HELLO_BYTES = 90;
constexpr uint32_t EXTENSIONS_BYTES = 120;
constexpr uint32_t CERTIFICATE_VERIFY_BYTES = 80;
constexpr uint32_t FINISHED_BYTES = 36;
constexpr uint32_t TICKET_BYTES = 200;

} // namespace

QuicHandshake
QuicHandshake::ForClient(Start start)
{
    QuicHandshake handshake;
    handshake.m_client = true;
    handshake.m_start = start;
    handshake.Send(INITIAL_SPACE, CLIENT_HELLO_BYTES + (start == Start::FULL ? 0 : TICKET_BYTES));
    return handshake;
}

QuicHandshake
QuicHandshake::ForServer(uint32_t certificateBytes)
{
    QuicHandshake handshake;
    handshake.m_certificateBytes = certificateBytes;
    return handshake;
}

// A flight is the kind of start, its length in three bytes, and zeros.
void
QuicHandshake::Send(QuicSpace space, uint32_t bytes)
{
    Bytes head;
    AppendInteger(head, static_cast<uint32_t>(m_start) << 24 | bytes);
    GetOutput(space).Append(std::move(head), bytes);
}

void
QuicHandshake::Receive(QuicSpace space, QuicFrame frame)
{
    auto& level = m_levels.at(space);
    level.input.Add(std::move(frame));
    while (const auto bytes = level.input.Take())
    {
        level.flight.insert(level.flight.end(), bytes->begin(), bytes->end());
    }
    ByteCursor input(level.flight.data(), level.flight.size());
    const auto head = input.TakeInteger<uint32_t>();
    if (!level.heard && input.IsValid() && level.flight.size() >= (head & 0xffffff))
    {
        level.heard = true;
        level.flight = Bytes();
        if (!m_client)
        {
            m_start = static_cast<Start>(head >> 24);
        }
        Answer(space);
    }
}

void
QuicHandshake::Answer(QuicSpace space)
{
    if (space == INITIAL_SPACE && !m_client)
    {
        const uint32_t proof =
            m_start == Start::FULL ? m_certificateBytes + CERTIFICATE_VERIFY_BYTES : 0;
        Send(INITIAL_SPACE, SERVER_HELLO_BYTES);
        Send(HANDSHAKE_SPACE, EXTENSIONS_BYTES + proof + FINISHED_BYTES);
    }
    else if (space == HANDSHAKE_SPACE && m_client)
    {
        Send(HANDSHAKE_SPACE, FINISHED_BYTES);
    }
    else if (space == HANDSHAKE_SPACE)
    {
        Send(APPLICATION_SPACE, TICKET_BYTES);
    }
}

bool
QuicHandshake::CanSend(QuicSpace space) const
{
    if (space == APPLICATION_SPACE && m_client)
    {
        return IsComplete() || m_start == Start::ZERO_RTT;
    }
    return !IsDiscarded(space) && (space == INITIAL_SPACE || m_levels[INITIAL_SPACE].heard);
}

bool
QuicHandshake::CanRead(const QuicPacket& packet) const
{
    if (packet.space == APPLICATION_SPACE && !packet.zeroRtt)
    {
        return IsComplete();
    }
    return packet.space == INITIAL_SPACE || m_levels[INITIAL_SPACE].heard;
}

bool
QuicHandshake::Discard(QuicSpace space)
{
    return !std::exchange(m_levels.at(space).discarded, true);
}

} // namespace ns3::llm
