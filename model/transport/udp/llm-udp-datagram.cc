// SPDX-License-Identifier: GPL-2.0-only

#include "llm-udp-datagram.h"

#include "../datagram/llm-datagram-port.h"
#include "../llm-message-header.h"

#include <array>

namespace ns3
{

/// A whole datagram, for Packet::Print.
class LlmDatagramHeader : public llm::BytesHeader
{
  public:
    using BytesHeader::BytesHeader;

    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LlmDatagramHeader")
                                .SetParent<Header>()
                                .SetGroupName("LlmServing")
                                .AddConstructor<LlmDatagramHeader>();
        return tid;
    }

    TypeId GetInstanceTypeId() const override
    {
        return GetTypeId();
    }

    void Print(std::ostream& out) const override
    {
        const auto datagram = llm::Datagram::Parse(*ToPacket()).value_or(llm::Datagram());
        out << "number=" << datagram.number << " ack=" << datagram.acknowledgement.number
            << (datagram.reset ? " reset" : "");
        for (const auto& piece : datagram.pieces)
        {
            out << " ["
                << std::array{"open", "", "ping", "close"}.at(static_cast<size_t>(piece.kind));
            if (piece.kind == llm::Piece::Kind::DATA)
            {
                LlmMessageHeader(piece.content).Print(out);
            }
            out << ']';
        }
    }
};

NS_OBJECT_ENSURE_REGISTERED(LlmDatagramHeader);

} // namespace ns3

namespace ns3::llm
{

namespace
{

constexpr uint32_t SIGNATURE = 0x4c5501; // "LU", version 1

std::optional<uint32_t>
FindUdpConnectionId(const Packet& packet)
{
    std::array<uint8_t, 8> bytes{};
    ByteCursor input(bytes.data(), packet.CopyData(bytes.data(), bytes.size()));
    input.Require(input.TakeInteger<uint32_t>() >> 8 == SIGNATURE);
    const auto id = input.TakeInteger<uint32_t>();
    return input.IsValid() ? std::optional(id) : std::nullopt;
}

DatagramFormat::Stray
ClassifyUdp(const Packet& packet)
{
    const auto datagram = Datagram::Parse(packet);
    if (!datagram || datagram->reset)
    {
        return DatagramFormat::Stray::IGNORE;
    }
    const bool opens =
        !datagram->pieces.empty() && datagram->pieces.front().kind == Piece::Kind::OPEN;
    return opens ? DatagramFormat::Stray::OPEN : DatagramFormat::Stray::RESET;
}

Ptr<Packet>
MakeUdpReset(uint32_t id)
{
    Datagram datagram;
    datagram.connection = id;
    datagram.reset = true;
    return datagram.ToPacket();
}

} // namespace

const DatagramFormat UDP_FORMAT{&FindUdpConnectionId, &ClassifyUdp, &MakeUdpReset};

Ptr<Packet>
Datagram::ToPacket() const
{
    Bytes bytes;
    bytes.reserve(MAX_BYTES);
    for (const uint32_t word : {SIGNATURE << 8 | (reset ? 1U : 0U),
                                connection,
                                acknowledgement.number,
                                acknowledgement.expected,
                                acknowledgement.last,
                                acknowledgement.earlier,
                                number,
                                first})
    {
        AppendInteger(bytes, word);
    }
    AppendInteger(bytes, static_cast<uint8_t>(pieces.size()));
    for (const auto& piece : pieces)
    {
        AppendInteger(bytes, static_cast<uint8_t>(piece.kind));
        AppendInteger(bytes, piece.padding);
        AppendInteger(bytes, static_cast<uint16_t>(piece.content.size()));
        bytes.insert(bytes.end(), piece.content.begin(), piece.content.end());
    }
    bytes.resize(bytes.size() + zeros);
    return LlmDatagramHeader(std::move(bytes)).ToPacket();
}

std::optional<Datagram>
Datagram::Parse(const Packet& packet)
{
    std::array<uint8_t, MAX_BYTES> bytes{};
    ByteCursor input(bytes.data(), packet.CopyData(bytes.data(), MAX_BYTES));
    const auto start = input.TakeInteger<uint32_t>();
    input.Require(start >> 8 == SIGNATURE);

    Datagram datagram;
    datagram.reset = (start & 1) != 0;
    auto& ack = datagram.acknowledgement;
    for (uint32_t* word : {&datagram.connection,
                           &ack.number,
                           &ack.expected,
                           &ack.last,
                           &ack.earlier,
                           &datagram.number,
                           &datagram.first})
    {
        *word = input.TakeInteger<uint32_t>();
    }
    for (auto left = input.TakeInteger<uint8_t>(); left > 0 && input.IsValid(); --left)
    {
        auto& piece = datagram.pieces.emplace_back();
        piece.kind = static_cast<Piece::Kind>(input.TakeInteger<uint8_t>());
        piece.padding = input.TakeInteger<uint16_t>();
        input.Require(piece.kind <= Piece::Kind::CLOSE && piece.padding <= MAX_BYTES);
        const auto size = input.TakeInteger<uint16_t>();
        if (const uint8_t* content = input.Take(size))
        {
            piece.content.assign(content, content + size);
        }
    }
    datagram.zeros = input.GetLeft();
    return input.IsValid() ? std::optional(std::move(datagram)) : std::nullopt;
}

} // namespace ns3::llm
