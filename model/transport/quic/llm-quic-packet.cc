// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-packet.h"

#include "../datagram/llm-datagram-port.h"
#include "../llm-message-header.h"
#include "../llm-wire.h"

#include <algorithm>
#include <array>
#include <map>

namespace ns3
{

/// A whole datagram, for Packet::Print.
class LlmQuicHeader : public llm::BytesHeader
{
  public:
    using BytesHeader::BytesHeader;

    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LlmQuicHeader")
                                .SetParent<Header>()
                                .SetGroupName("LlmServing")
                                .AddConstructor<LlmQuicHeader>();
        return tid;
    }

    TypeId GetInstanceTypeId() const override
    {
        return GetTypeId();
    }

    void Print(std::ostream& out) const override
    {
        const auto datagram = llm::QuicDatagram::Parse(*ToPacket()).value_or(llm::QuicDatagram());
        const char* separator = "";
        for (const auto& packet : datagram.packets)
        {
            out << separator
                << std::array{"initial", "handshake", packet.zeroRtt ? "0-rtt" : "1-rtt"}.at(
                       packet.space)
                << " number=" << packet.number;
            if (packet.ack)
            {
                out << " ack=" << packet.ack->ranges.front().last;
            }
            for (const auto& frame : packet.frames)
            {
                PrintFrame(out, frame);
            }
            separator = ", ";
        }
    }

  private:
    static void PrintFrame(std::ostream& out, const llm::QuicFrame& frame)
    {
        using Type = llm::QuicFrame::Type;
        static const std::map<Type, const char*> names{{Type::PING, "ping"},
                                                       {Type::RESET_STREAM, "reset"},
                                                       {Type::STOP_SENDING, "stop"},
                                                       {Type::CRYPTO, "crypto"},
                                                       {Type::STREAM, "data"},
                                                       {Type::STREAM_FIN, "fin"},
                                                       {Type::CONNECTION_CLOSE, "close"},
                                                       {Type::HANDSHAKE_DONE, "handshake-done"}};
        out << " [" << names.at(frame.type);
        if (frame.IsStream() || frame.type == Type::RESET_STREAM ||
            frame.type == Type::STOP_SENDING)
        {
            out << " stream=" << frame.stream;
        }
        if (frame.length > 0)
        {
            out << " offset=" << frame.offset << " length=" << frame.length;
        }
        const auto end = frame.data.end();
        for (auto at = frame.data.begin(); (at = std::find(at, end, 'L')) != end; ++at)
        {
            const llm::Bytes rest(at, end);
            if (llm::Message message; llm::Decode(rest, message))
            {
                LlmMessageHeader(rest).Print(out << ": ");
            }
        }
        out << ']';
    }
};

NS_OBJECT_ENSURE_REGISTERED(LlmQuicHeader);

} // namespace ns3

namespace ns3::llm
{

namespace
{

using FrameType = QuicFrame::Type;

constexpr uint8_t PADDING_FRAME = 0x00;
constexpr uint8_t ACK_FRAME = 0x02;
constexpr int64_t ACK_DELAY_UNIT_US = 8;

// A packet's first byte.
constexpr uint8_t INITIAL_PACKET = 0xc1;
constexpr uint8_t ZERO_RTT_PACKET = 0xd1;
constexpr uint8_t HANDSHAKE_PACKET = 0xe1;
constexpr uint8_t SHORT_PACKET = 0x41;

constexpr uint32_t QUIC_VERSION = 1;
constexpr uint8_t ID_BYTES = 8;
constexpr uint32_t ID_PREFIX = 0x4c510100; // "LQ", version 1: the first half of a connection ID
constexpr size_t NUMBER_BYTES = 2;
constexpr size_t TAG_BYTES = 16;
constexpr size_t SHORT_HEADER_BYTES = 1 + ID_BYTES + NUMBER_BYTES;
constexpr size_t LONG_HEADER_BYTES = 1 + 4 + 2 * (1 + ID_BYTES) + 2 + NUMBER_BYTES;
constexpr uint16_t TWO_BYTE_VARINT = 0x4000;

size_t
GetVarintSize(uint64_t value)
{
    return value < (1U << 6) ? 1 : value < (1U << 14) ? 2 : value < (1U << 30) ? 4 : 8;
}

/// Visits the integers between a frame's type and its data. Error codes and the like are 0.
template <typename Frame, typename Visit>
void
VisitFields(Frame& frame, Visit visit)
{
    uint64_t unused = 0;
    switch (frame.type)
    {
    case FrameType::STREAM:
    case FrameType::STREAM_FIN:
        visit(frame.stream);
        [[fallthrough]];
    case FrameType::CRYPTO:
        visit(frame.offset);
        visit(frame.length);
        break;
    case FrameType::RESET_STREAM:
    case FrameType::CONNECTION_CLOSE:
        visit(frame.stream);
        visit(unused);
        visit(frame.offset);
        break;
    case FrameType::STOP_SENDING:
        visit(frame.stream);
        visit(unused);
        break;
    case FrameType::PING:
    case FrameType::HANDSHAKE_DONE:
        break;
    }
}

template <typename Visit>
void
VisitAckFields(const QuicAck& ack, Visit visit)
{
    visit(ack.ranges.front().last);
    visit(ack.delay.GetMicroSeconds() / ACK_DELAY_UNIT_US);
    visit(ack.ranges.size() - 1);
    for (size_t i = 0; i < ack.ranges.size(); ++i)
    {
        if (i > 0)
        {
            visit(ack.ranges[i - 1].first - ack.ranges[i].last - 2);
        }
        visit(ack.ranges[i].last - ack.ranges[i].first);
    }
}

QuicAck
TakeAck(ByteCursor& input)
{
    QuicAck ack;
    uint64_t last = TakeVarint(input);
    ack.delay = MicroSeconds(std::min<uint64_t>(TakeVarint(input), UINT32_MAX) * ACK_DELAY_UNIT_US);
    for (uint64_t left = TakeVarint(input) + 1; left > 0 && input.IsValid(); --left)
    {
        if (!ack.ranges.empty())
        {
            const uint64_t gap = TakeVarint(input) + 2;
            input.Require(gap <= ack.ranges.back().first);
            last = ack.ranges.back().first - gap;
        }
        const uint64_t span = TakeVarint(input);
        input.Require(span <= last);
        ack.ranges.push_back({last - span, last});
    }
    return ack;
}

size_t
GetHeaderSize(const QuicPacket& packet)
{
    if (packet.space == APPLICATION_SPACE && !packet.zeroRtt)
    {
        return SHORT_HEADER_BYTES;
    }
    return LONG_HEADER_BYTES + (packet.space == INITIAL_SPACE ? 1 : 0); // The length of no token
}

void
AppendPacket(Bytes& bytes, const QuicPacket& packet, uint32_t connection)
{
    const uint64_t id = uint64_t{ID_PREFIX} << 32 | connection;
    const uint8_t first = std::array{INITIAL_PACKET,
                                     HANDSHAKE_PACKET,
                                     packet.zeroRtt ? ZERO_RTT_PACKET : SHORT_PACKET}
                              .at(packet.space);
    bytes.push_back(first);
    if (first == SHORT_PACKET)
    {
        AppendInteger(bytes, id);
    }
    else
    {
        AppendInteger(bytes, QUIC_VERSION);
        for (int end = 0; end < 2; ++end)
        {
            bytes.push_back(ID_BYTES);
            AppendInteger(bytes, id);
        }
        if (first == INITIAL_PACKET)
        {
            bytes.push_back(0);
        }
        const size_t length = packet.GetSize() - GetHeaderSize(packet) + NUMBER_BYTES;
        AppendInteger(bytes, static_cast<uint16_t>(TWO_BYTE_VARINT | length));
    }
    AppendInteger(bytes, static_cast<uint16_t>(packet.number));

    const auto append = [&](uint64_t value) { AppendVarint(bytes, value); };
    if (packet.ack)
    {
        bytes.push_back(ACK_FRAME);
        VisitAckFields(*packet.ack, append);
    }
    for (const auto& frame : packet.frames)
    {
        bytes.push_back(static_cast<uint8_t>(frame.type));
        VisitFields(frame, append);
        bytes.insert(bytes.end(), frame.data.begin(), frame.data.end());
    }
    bytes.resize(bytes.size() + packet.padding);
    AppendInteger(bytes, packet.number);
    AppendInteger(bytes, id);
}

/// Reads a header up to the end of its first connection ID.
uint32_t
TakeStart(ByteCursor& input, QuicPacket& packet)
{
    const auto first = input.TakeInteger<uint8_t>();
    packet.zeroRtt = first == ZERO_RTT_PACKET;
    packet.space = first == INITIAL_PACKET     ? INITIAL_SPACE
                   : first == HANDSHAKE_PACKET ? HANDSHAKE_SPACE
                                               : APPLICATION_SPACE;
    if (first != SHORT_PACKET)
    {
        input.Require(packet.zeroRtt || packet.space != APPLICATION_SPACE);
        input.Require(input.TakeInteger<uint32_t>() == QUIC_VERSION);
        input.Require(input.TakeInteger<uint8_t>() == ID_BYTES);
    }
    input.Require(input.TakeInteger<uint32_t>() == ID_PREFIX);
    return input.TakeInteger<uint32_t>();
}

bool
TakeFrames(ByteCursor input, QuicPacket& packet)
{
    while (input.IsValid() && input.GetLeft() > 0 && packet.padding == 0)
    {
        const auto type = input.TakeInteger<uint8_t>();
        switch (type)
        {
        case PADDING_FRAME:
            packet.padding = 1 + input.GetLeft();
            break;
        case ACK_FRAME:
            packet.ack = TakeAck(input);
            break;
        case static_cast<uint8_t>(FrameType::PING):
        case static_cast<uint8_t>(FrameType::RESET_STREAM):
        case static_cast<uint8_t>(FrameType::STOP_SENDING):
        case static_cast<uint8_t>(FrameType::CRYPTO):
        case static_cast<uint8_t>(FrameType::STREAM):
        case static_cast<uint8_t>(FrameType::STREAM_FIN):
        case static_cast<uint8_t>(FrameType::CONNECTION_CLOSE):
        case static_cast<uint8_t>(FrameType::HANDSHAKE_DONE): {
            auto& frame = packet.frames.emplace_back(static_cast<FrameType>(type));
            VisitFields(frame, [&](auto& field) { field = TakeVarint(input); });
            if (const uint8_t* data = input.Take(frame.length))
            {
                frame.data.assign(data, data + frame.length);
            }
            break;
        }
        default:
            return false;
        }
    }
    return input.IsValid();
}

std::optional<uint32_t>
FindQuicConnectionId(const Packet& packet)
{
    std::array<uint8_t, LONG_HEADER_BYTES> bytes{};
    ByteCursor input(bytes.data(), packet.CopyData(bytes.data(), bytes.size()));
    QuicPacket start;
    const uint32_t id = TakeStart(input, start);
    return input.IsValid() ? std::optional(id) : std::nullopt;
}

DatagramFormat::Stray
ClassifyQuic(const Packet& packet)
{
    const auto datagram = QuicDatagram::Parse(packet);
    // 0-RTT packets outrun an Initial that was lost.
    if (!datagram || datagram->packets.front().zeroRtt ||
        datagram->packets.front().Has(FrameType::CONNECTION_CLOSE))
    {
        return DatagramFormat::Stray::IGNORE;
    }
    const auto& first = datagram->packets.front();
    const bool opens = first.space == INITIAL_SPACE && first.Has(FrameType::CRYPTO);
    return opens ? DatagramFormat::Stray::OPEN : DatagramFormat::Stray::RESET;
}

Ptr<Packet>
MakeQuicReset(uint32_t id)
{
    QuicPacket packet;
    packet.frames.emplace_back(FrameType::CONNECTION_CLOSE);
    return QuicDatagram{id, {packet}}.ToPacket();
}

} // namespace

const DatagramFormat QUIC_FORMAT{&FindQuicConnectionId, &ClassifyQuic, &MakeQuicReset};

void
AppendVarint(Bytes& bytes, uint64_t value)
{
    switch (GetVarintSize(value))
    {
    case 1:
        bytes.push_back(static_cast<uint8_t>(value));
        break;
    case 2:
        AppendInteger(bytes, static_cast<uint16_t>(value | TWO_BYTE_VARINT));
        break;
    case 4:
        AppendInteger(bytes, static_cast<uint32_t>(value | 2U << 30));
        break;
    default:
        AppendInteger(bytes, value | uint64_t{3} << 62);
    }
}

uint64_t
TakeVarint(ByteCursor& input)
{
    const auto first = input.TakeInteger<uint8_t>();
    uint64_t value = first & 0x3f;
    for (int left = (1 << (first >> 6)) - 1; left > 0; --left)
    {
        value = value << 8 | input.TakeInteger<uint8_t>();
    }
    return value;
}

QuicFrame::QuicFrame(Type frameType, uint64_t streamId, uint64_t firstByte)
    : type(frameType),
      stream(streamId),
      offset(firstByte)
{
}

bool
QuicFrame::IsStream() const
{
    return type == Type::STREAM || type == Type::STREAM_FIN;
}

size_t
QuicFrame::GetSize() const
{
    size_t size = 1 + length;
    VisitFields(*this, [&](uint64_t value) { size += GetVarintSize(value); });
    return size;
}

size_t
QuicPacket::GetSize() const
{
    size_t size = GetHeaderSize(*this) + padding + TAG_BYTES;
    if (ack)
    {
        ++size;
        VisitAckFields(*ack, [&](uint64_t value) { size += GetVarintSize(value); });
    }
    for (const auto& frame : frames)
    {
        size += frame.GetSize();
    }
    return size;
}

bool
QuicPacket::Has(QuicFrame::Type type) const
{
    return std::any_of(frames.begin(), frames.end(), [type](const auto& frame) {
        return frame.type == type;
    });
}

Ptr<Packet>
QuicDatagram::ToPacket() const
{
    Bytes bytes;
    bytes.reserve(QUIC_LEAST_DATAGRAM_BYTES);
    for (const auto& packet : packets)
    {
        AppendPacket(bytes, packet, connection);
    }
    return LlmQuicHeader(std::move(bytes)).ToPacket();
}

std::optional<QuicDatagram>
QuicDatagram::Parse(const Packet& packet)
{
    Bytes bytes(packet.GetSize());
    ByteCursor input(bytes.data(), packet.CopyData(bytes.data(), packet.GetSize()));
    QuicDatagram datagram;
    do
    {
        auto& next = datagram.packets.emplace_back();
        datagram.connection = TakeStart(input, next);
        size_t length = input.GetLeft();
        if (GetHeaderSize(next) != SHORT_HEADER_BYTES)
        {
            input.Take(1 + ID_BYTES + (next.space == INITIAL_SPACE ? 1 : 0));
            length = TakeVarint(input);
        }
        input.Require(length >= NUMBER_BYTES + TAG_BYTES);
        input.Take(NUMBER_BYTES);
        const size_t size = length - NUMBER_BYTES - TAG_BYTES;
        const uint8_t* frames = input.Take(size);
        next.number = input.TakeInteger<uint64_t>();
        input.Require(input.TakeInteger<uint64_t>() ==
                      (uint64_t{ID_PREFIX} << 32 | datagram.connection));
        input.Require(input.IsValid() && TakeFrames({frames, size}, next));
    } while (input.IsValid() && input.GetLeft() > 0);
    return input.IsValid() ? std::optional(std::move(datagram)) : std::nullopt;
}

} // namespace ns3::llm
