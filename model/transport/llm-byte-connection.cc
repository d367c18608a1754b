// SPDX-License-Identifier: GPL-2.0-only

#include "llm-byte-connection.h"

#include "llm-wire.h"

#include <algorithm>
#include <array>
#include <utility>

namespace ns3
{

LlmByteConnection::LlmByteConnection()
    : m_reader(std::make_unique<llm::MessageReader>())
{
}

LlmByteConnection::~LlmByteConnection() = default;

bool
LlmByteConnection::IsOpen() const
{
    return m_state == State::OPEN;
}

void
LlmByteConnection::Send(llm::Message message)
{
    if (IsOpen())
    {
        auto head = llm::Encode(message);
        const uint64_t size = std::max<uint64_t>(message.bytes, head.size());
        SendBytes(std::move(head), size);
    }
}

void
LlmByteConnection::ReportOpen()
{
    if (m_state == State::OPENING)
    {
        m_state = State::OPEN;
        if (m_listener)
        {
            m_listener->OnOpen();
        }
    }
}

bool
LlmByteConnection::ReportBytes(const uint8_t* data, std::size_t size)
{
    static const std::array<uint8_t, 1 << 14> zeros{};
    while (IsOpen() && size > 0)
    {
        const auto offered = data ? size : std::min(size, zeros.size());
        llm::ByteCursor input(data ? data : zeros.data(), offered);
        llm::Message message;
        const auto result = m_reader->Read(input, message);
        if (result == llm::MessageReader::Result::MALFORMED)
        {
            return false;
        }
        const auto used = offered - input.GetLeft();
        size -= used;
        data = data ? data + used : nullptr;
        if (result == llm::MessageReader::Result::MESSAGE && m_listener)
        {
            OnDelivery(message);
            m_listener->OnMessage(message);
        }
    }
    return true;
}

void
LlmByteConnection::ReportClosed(const std::string& reason)
{
    if (std::exchange(m_state, State::CLOSED) != State::CLOSED && m_listener)
    {
        std::exchange(m_listener, nullptr)->OnClosed(reason);
    }
}

void
LlmByteConnection::OnDelivery(const llm::Message& /* message */)
{
}

} // namespace ns3
