// SPDX-License-Identifier: GPL-2.0-only

#include "llm-wire.h"

#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"

#include <algorithm>
#include <array>
#include <boost/mp11/algorithm.hpp>
#include <optional>
#include <string>
#include <type_traits>

namespace ns3::llm
{

namespace
{

using Body = decltype(Message::body);

constexpr std::array<uint8_t, 3> SIGNATURE{'L', 'M', 1};
constexpr size_t PREFIX_BYTES = 16;
constexpr size_t SEGMENT_BYTES = 12;
constexpr size_t MAX_REASON_BYTES = 1000;
constexpr size_t MAX_LENGTH_WITHOUT_SEGMENTS = 2000;
constexpr size_t REQUEST_TYPE = boost::mp11::mp_find<Body, RequestMessage>::value;

/// Calls `field` on each member that goes on the wire. It is the one layout for both directions.
template <typename T, typename Field>
void
VisitFields(T& value, Field& field)
{
    using Type = std::remove_const_t<T>;
    const auto visit = [&](auto&... members) { (field(members), ...); };
    if constexpr (std::is_same_v<Type, RequestMessage>)
    {
        visit(value.request,
              value.stage,
              value.stream,
              value.firstTokenFromPrefill,
              value.router,
              value.prefillServer);
    }
    else if constexpr (std::is_same_v<Type, TokensMessage>)
    {
        visit(value.firstIndex, value.count, value.outcome);
    }
    else if constexpr (std::is_same_v<Type, PrefillDoneMessage>)
    {
        visit(value.outcome);
    }
    else if constexpr (std::is_same_v<Type, KvMessage>)
    {
        visit(value.kind, value.uid);
    }
    else if constexpr (std::is_same_v<Type, SubscribeMessage>)
    {
        visit(value.interval, value.router);
    }
    else if constexpr (std::is_same_v<Type, LoadMessage>)
    {
        visit(value.requests, value.ownRequests);
    }
    else if constexpr (std::is_same_v<Type, LlmRequest>)
    {
        visit(value.uid,
              value.client,
              value.promptTokens,
              value.outputTokens,
              value.maxTokens,
              value.priority,
              value.segments);
    }
    else if constexpr (std::is_same_v<Type, LlmSegment>)
    {
        visit(value.id, value.tokens);
    }
    else if constexpr (std::is_same_v<Type, LlmServerOutcome>)
    {
        visit(value.status,
              value.reason,
              value.server,
              value.arrived,
              value.scheduled,
              value.firstToken,
              value.finished,
              value.cachedTokens,
              value.preemptions,
              value.prefillServer,
              value.kvTransferStarted,
              value.kvTransferFinished);
    }
    else
    {
        static_assert(std::is_same_v<Type, HelloMessage>);
    }
}

/// Measures fields, and with a buffer writes them too.
class FieldWriter
{
  public:
    explicit FieldWriter(Bytes* output)
        : m_output(output)
    {
    }

    size_t GetSize() const
    {
        return m_size;
    }

    template <typename T>
    void operator()(const T& value)
    {
        if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>)
        {
            (*this)(static_cast<uint8_t>(value));
        }
        else if constexpr (std::is_integral_v<T>)
        {
            m_size += sizeof(T);
            if (m_output)
            {
                AppendInteger(*m_output, value);
            }
        }
        else
        {
            VisitFields(value, *this);
        }
    }

    void operator()(const Time& time)
    {
        (*this)(time.GetTimeStep());
    }

    template <typename T>
    void operator()(const std::optional<T>& value)
    {
        WriteIfPresent(value);
    }

    template <typename T>
    void operator()(const std::shared_ptr<const T>& value)
    {
        WriteIfPresent(value);
    }

    void operator()(const std::string& text)
    {
        const size_t size = std::min(text.size(), MAX_REASON_BYTES);
        (*this)(static_cast<uint16_t>(size));
        WriteBytes(text.data(), size);
    }

    void operator()(const std::vector<LlmSegment>& segments)
    {
        (*this)(static_cast<uint32_t>(segments.size()));
        if (m_output)
        {
            std::for_each(segments.begin(), segments.end(), std::ref(*this));
        }
        else
        {
            m_size += segments.size() * SEGMENT_BYTES;
        }
    }

    // Address's own serialisation holds a type number that differs between processes.
    void operator()(const Address& address)
    {
        if (InetSocketAddress::IsMatchingType(address))
        {
            const auto socket = InetSocketAddress::ConvertFrom(address);
            (*this)(uint8_t{4});
            (*this)(socket.GetIpv4().Get());
            (*this)(socket.GetPort());
        }
        else if (Inet6SocketAddress::IsMatchingType(address))
        {
            const auto socket = Inet6SocketAddress::ConvertFrom(address);
            std::array<uint8_t, 16> bytes{};
            socket.GetIpv6().Serialize(bytes.data());
            (*this)(uint8_t{6});
            WriteBytes(bytes.data(), bytes.size());
            (*this)(socket.GetPort());
        }
        else
        {
            (*this)(uint8_t{0});
        }
    }

  private:
    template <typename T>
    void WriteIfPresent(const T& value)
    {
        (*this)(static_cast<bool>(value));
        if (value)
        {
            (*this)(*value);
        }
    }

    template <typename Byte>
    void WriteBytes(const Byte* data, size_t size)
    {
        m_size += size;
        if (m_output)
        {
            m_output->insert(m_output->end(), data, data + size);
        }
    }

    Bytes* m_output;
    size_t m_size{PREFIX_BYTES};
};

/// Whether an application can take a value that came from a peer.
template <typename T>
bool
IsSound(const T& value)
{
    if constexpr (std::is_same_v<T, RequestMessage>)
    {
        return value.request && value.stage <= RequestMessage::Stage::DECODE &&
               (value.stage != RequestMessage::Stage::DECODE || !value.prefillServer.IsInvalid());
    }
    else if constexpr (std::is_same_v<T, LlmRequest>)
    {
        return std::min(value.promptTokens, value.outputTokens) > 0 &&
               std::max({value.promptTokens, value.outputTokens, value.maxTokens}) <=
                   LlmRequest::MAX_TOKENS;
    }
    else if constexpr (std::is_same_v<T, PrefillDoneMessage>)
    {
        return value.outcome != nullptr;
    }
    else if constexpr (std::is_same_v<T, KvMessage>)
    {
        return value.kind <= KvMessage::Kind::RECEIVED;
    }
    else if constexpr (std::is_same_v<T, LlmServerOutcome>)
    {
        return value.status <= LlmStatus::UNFINISHED;
    }
    else
    {
        return true;
    }
}

class FieldReader
{
  public:
    explicit FieldReader(ByteCursor& input)
        : m_input(input)
    {
    }

    template <typename T>
    void operator()(T& value)
    {
        if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>)
        {
            value = static_cast<T>(m_input.TakeInteger<uint8_t>());
        }
        else if constexpr (std::is_integral_v<T>)
        {
            value = m_input.TakeInteger<T>();
        }
        else
        {
            VisitFields(value, *this);
            m_input.Require(IsSound(value));
        }
    }

    void operator()(Time& time)
    {
        // The upper half of the clock's range would overflow when added to the time now.
        const auto steps = m_input.TakeInteger<uint64_t>();
        m_input.Require(steps >> 62 == 0);
        time = TimeStep(steps);
    }

    template <typename T>
    void operator()(std::optional<T>& value)
    {
        if (m_input.TakeInteger<uint8_t>() != 0)
        {
            (*this)(value.emplace());
        }
    }

    template <typename T>
    void operator()(std::shared_ptr<const T>& value)
    {
        if (m_input.TakeInteger<uint8_t>() != 0)
        {
            auto object = std::make_shared<T>();
            (*this)(*object);
            value = std::move(object);
        }
    }

    void operator()(std::string& text)
    {
        const auto size = m_input.TakeInteger<uint16_t>();
        if (const uint8_t* data = m_input.Take(size))
        {
            text.assign(data, data + size);
        }
    }

    void operator()(std::vector<LlmSegment>& segments)
    {
        const auto count = m_input.TakeInteger<uint32_t>();
        m_input.Require(count <= m_input.GetLeft() / SEGMENT_BYTES);
        segments.resize(m_input.IsValid() ? count : 0);
        std::for_each(segments.begin(), segments.end(), std::ref(*this));
    }

    void operator()(Address& address)
    {
        const auto version = m_input.TakeInteger<uint8_t>();
        if (version == 4)
        {
            const Ipv4Address ip(m_input.TakeInteger<uint32_t>());
            address = InetSocketAddress(ip, m_input.TakeInteger<uint16_t>());
        }
        else if (const uint8_t* ip = version == 6 ? m_input.Take(16) : nullptr)
        {
            address =
                Inet6SocketAddress(Ipv6Address::Deserialize(ip), m_input.TakeInteger<uint16_t>());
        }
        else
        {
            m_input.Require(version == 0);
        }
    }

  private:
    ByteCursor& m_input;
};

size_t
WriteFields(const Message& message, Bytes* output)
{
    FieldWriter writer(output);
    std::visit(writer, message.body);
    return writer.GetSize();
}

struct Prefix
{
    explicit Prefix(ByteCursor& input)
    {
        input.Take(SIGNATURE.size());
        type = input.TakeInteger<uint8_t>();
        length = input.TakeInteger<uint32_t>();
        bytes = input.TakeInteger<uint64_t>();
        input.Require(type < std::variant_size_v<Body> && length >= PREFIX_BYTES &&
                      (type == REQUEST_TYPE || length <= MAX_LENGTH_WITHOUT_SEGMENTS));
    }

    uint8_t type;
    uint32_t length;
    uint64_t bytes;
};

bool
Decode(const Bytes& encoding, Message& message)
{
    ByteCursor input(encoding.data(), encoding.size());
    const Prefix prefix(input);
    message.bytes = prefix.bytes;
    boost::mp11::mp_with_index<std::variant_size_v<Body>>(prefix.type, [&](auto index) {
        FieldReader reader(input);
        reader(message.body.emplace<decltype(index)::value>());
    });
    return input.IsValid() && input.GetLeft() == 0;
}

} // namespace

uint64_t
GetWireSize(const Message& message)
{
    return std::max<uint64_t>(message.bytes, WriteFields(message, nullptr));
}

Bytes
Encode(const Message& message)
{
    const size_t length = WriteFields(message, nullptr);
    Bytes encoding;
    encoding.reserve(length);
    for (const uint8_t byte : SIGNATURE)
    {
        encoding.push_back(byte);
    }
    AppendInteger(encoding, static_cast<uint8_t>(message.body.index()));
    AppendInteger(encoding, static_cast<uint32_t>(length));
    AppendInteger(encoding, message.bytes);
    WriteFields(message, &encoding);
    return encoding;
}

bool
MessageReader::Fill(ByteCursor& input, size_t size)
{
    const size_t count = std::min(size - m_encoding.size(), input.GetLeft());
    const uint8_t* data = input.Take(count);
    m_encoding.insert(m_encoding.end(), data, data + count);
    return m_encoding.size() == size;
}

MessageReader::Result
MessageReader::Read(ByteCursor& input, Message& message)
{
    if (m_length == 0)
    {
        const bool whole = Fill(input, PREFIX_BYTES);
        if (!std::equal(m_encoding.data(),
                        m_encoding.data() + std::min(m_encoding.size(), SIGNATURE.size()),
                        SIGNATURE.begin()))
        {
            return Result::MALFORMED;
        }
        if (!whole)
        {
            return Result::INCOMPLETE;
        }
        ByteCursor start(m_encoding.data(), m_encoding.size());
        const Prefix prefix(start);
        if (!start.IsValid())
        {
            return Result::MALFORMED;
        }
        m_length = prefix.length;
        m_padding = std::max<uint64_t>(prefix.bytes, m_length) - m_length;
    }
    if (!Fill(input, m_length))
    {
        return Result::INCOMPLETE;
    }
    const auto skipped = std::min<uint64_t>(m_padding, input.GetLeft());
    input.Take(skipped);
    m_padding -= skipped;
    if (m_padding > 0)
    {
        return Result::INCOMPLETE;
    }
    const bool sound = Decode(m_encoding, message);
    m_encoding.clear();
    m_length = 0;
    return sound ? Result::MESSAGE : Result::MALFORMED;
}

} // namespace ns3::llm
