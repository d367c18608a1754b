// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_UDP_DATAGRAM_H
#define LLM_UDP_DATAGRAM_H

#include "../../io/llm-bytes.h"

#include "ns3/packet.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace ns3::llm
{

/// The unit that udp numbers and repeats: a message, or a slice of a long one.
struct Piece
{
    enum class Kind : uint8_t
    {
        OPEN, //!< The first piece, each way
        DATA,
        PING,
        CLOSE, //!< The last piece
    };

    static constexpr size_t HEADER_BYTES = 5;

    Kind kind{Kind::DATA};
    Bytes content;       //!< From the message's encoding
    uint16_t padding{0}; //!< How much of the message's padding follows
};

/// Answers one datagram.
struct Acknowledgement
{
    uint32_t number{0};   //!< Of that datagram; 0 if there is nothing to answer
    uint32_t expected{0}; //!< All pieces before this one have arrived
    uint32_t last{0};     //!< The last piece of that datagram
    uint32_t earlier{0};  //!< Bit i says that piece last - 1 - i has arrived
};

/// The payload of a UDP packet: a header, consecutive pieces, and zeros.
struct Datagram
{
    static constexpr size_t HEADER_BYTES = 33;

    /// Fits a 1500-byte IPv6 packet.
    static constexpr size_t MAX_BYTES = 1452;

    uint32_t connection{0};
    bool reset{false}; //!< The sender has no such connection
    Acknowledgement acknowledgement;
    uint32_t number{0}; //!< Counts datagrams with pieces, from 1; never used twice
    uint32_t first{0};  //!< Position of the first piece in the connection
    std::vector<Piece> pieces;
    size_t zeros{0}; //!< Stand for text

    Ptr<Packet> ToPacket() const;

    /// Nothing if the packet is not of this protocol.
    static std::optional<Datagram> Parse(const Packet& packet);
};

} // namespace ns3::llm

#endif // LLM_UDP_DATAGRAM_H
