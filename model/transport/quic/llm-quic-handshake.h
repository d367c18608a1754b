// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_QUIC_HANDSHAKE_H
#define LLM_QUIC_HANDSHAKE_H

#include "llm-quic-buffers.h"

#include <array>

namespace ns3::llm
{

/// TLS 1.3 as QUIC uses it (RFC 9001): flights of the right sizes, and the keys that they yield.
class QuicHandshake
{
  public:
    enum class Start : uint8_t
    {
        FULL,
        RESUMED,  //!< With a ticket, which spares the certificate
        ZERO_RTT, //!< Resumed, and data leaves with the first flight
    };

    static QuicHandshake ForClient(Start start);
    static QuicHandshake ForServer(uint32_t certificateBytes);

    /// Takes a CRYPTO frame.
    void Receive(QuicSpace space, QuicFrame frame);

    /// The data for CRYPTO frames.
    QuicSendBuffer& GetOutput(QuicSpace space)
    {
        return m_levels.at(space).output;
    }

    bool HasOutput(QuicSpace space) const
    {
        return m_levels.at(space).output.HasData();
    }

    bool CanSend(QuicSpace space) const;

    /// False if the keys for that packet have yet to come.
    bool CanRead(const QuicPacket& packet) const;

    /// Returns false if the keys were gone already.
    bool Discard(QuicSpace space);

    bool IsDiscarded(QuicSpace space) const
    {
        return m_levels.at(space).discarded;
    }

    bool IsClient() const
    {
        return m_client;
    }

    /// Whether the peer's Finished has come.
    bool IsComplete() const
    {
        return m_levels[HANDSHAKE_SPACE].heard;
    }

    bool HasTicket() const
    {
        return m_levels[APPLICATION_SPACE].heard;
    }

  private:
    /// Each end has at most one flight in each space.
    struct Level
    {
        QuicSendBuffer output;
        QuicReceiveBuffer input;
        Bytes flight;
        bool heard{false}; //!< The peer's flight is whole
        bool discarded{false};
    };

    QuicHandshake() = default;

    void Send(QuicSpace space, uint32_t bytes);
    void Answer(QuicSpace space);

    std::array<Level, 3> m_levels;
    bool m_client{false};
    Start m_start{Start::FULL};
    uint32_t m_certificateBytes{0};
};

} // namespace ns3::llm

#endif // LLM_QUIC_HANDSHAKE_H
