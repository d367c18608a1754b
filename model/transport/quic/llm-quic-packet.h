// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_QUIC_PACKET_H
#define LLM_QUIC_PACKET_H

#include "../../io/llm-bytes.h"

#include "ns3/nstime.h"
#include "ns3/packet.h"

#include <cstdint>
#include <optional>
#include <vector>

// Packets and frames have RFC 9000's layout, with 8-byte connection IDs and 2-byte packet numbers.
// Nothing is encrypted: the authentication tag holds the whole packet number instead.
namespace ns3::llm
{

/// Each has its own keys, packet numbers and acknowledgements.
enum QuicSpace : uint8_t
{
    INITIAL_SPACE,
    HANDSHAKE_SPACE,
    APPLICATION_SPACE,
};

constexpr QuicSpace QUIC_SPACES[]{INITIAL_SPACE, HANDSHAKE_SPACE, APPLICATION_SPACE};

/// A datagram with an Initial packet is padded to this.
constexpr size_t QUIC_LEAST_DATAGRAM_BYTES = 1200;

constexpr int64_t QUIC_MAX_ACK_DELAY_MS = 25;

/// QUIC's integers of 1, 2, 4 or 8 bytes.
void AppendVarint(Bytes& bytes, uint64_t value);
uint64_t TakeVarint(ByteCursor& input);

/// Any frame but ACK and PADDING.
struct QuicFrame
{
    enum class Type : uint8_t
    {
        PING = 0x01,
        RESET_STREAM = 0x04,
        STOP_SENDING = 0x05,
        CRYPTO = 0x06,
        STREAM = 0x0e,
        STREAM_FIN = 0x0f, //!< Has the stream's last byte
        CONNECTION_CLOSE = 0x1c,
        HANDSHAKE_DONE = 0x1e,
    };

    /// With less room than this, no frame is begun.
    static constexpr size_t LEAST_ROOM = 32;

    explicit QuicFrame(Type frameType, uint64_t streamId = 0, uint64_t firstByte = 0);

    bool IsStream() const;
    size_t GetSize() const;

    Type type;
    uint64_t stream;
    uint64_t offset;
    size_t length{0}; //!< Of the data, which a sender's record of the frame drops
    Bytes data;
};

struct QuicAck
{
    struct Range
    {
        uint64_t first;
        uint64_t last;
    };

    Time delay;
    std::vector<Range> ranges; //!< Highest first; never empty
};

struct QuicPacket
{
    size_t GetSize() const;
    bool Has(QuicFrame::Type type) const;

    QuicSpace space{APPLICATION_SPACE};
    bool zeroRtt{false};
    uint64_t number{0};
    std::optional<QuicAck> ack;
    std::vector<QuicFrame> frames; //!< With any, it elicits an acknowledgement
    size_t padding{0};
};

/// The payload of a UDP packet: at most one packet of each space.
struct QuicDatagram
{
    Ptr<Packet> ToPacket() const;

    /// Nothing if the packet is not of this protocol.
    static std::optional<QuicDatagram> Parse(const Packet& packet);

    uint32_t connection{0};
    std::vector<QuicPacket> packets;
};

} // namespace ns3::llm

#endif // LLM_QUIC_PACKET_H
