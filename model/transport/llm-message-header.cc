// SPDX-License-Identifier: GPL-2.0-only

#include "llm-message-header.h"

#include "llm-wire.h"

#include <array>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmMessageHeader);

namespace
{

struct MessagePrinter
{
    std::ostream& out;

    void operator()(const llm::HelloMessage& /* hello */) const
    {
        out << "hello";
    }

    void operator()(const llm::RequestMessage& message) const
    {
        out << std::array{"request", "prefill request", "decode request"}.at(
                   static_cast<size_t>(message.stage))
            << " uid=" << message.request->uid << " prompt=" << message.request->promptTokens
            << " max_tokens=" << message.request->GetMaxTokens();
    }

    void operator()(const llm::TokensMessage& chunk) const
    {
        out << "tokens first=" << chunk.firstIndex << " count=" << chunk.count;
        if (chunk.outcome)
        {
            out << " end=" << ToString(chunk.outcome->status);
        }
    }

    void operator()(const llm::PrefillDoneMessage& /* done */) const
    {
        out << "prefill done";
    }

    void operator()(const llm::KvMessage& message) const
    {
        out << "KV "
            << std::array{"fetch", "data", "missing", "received"}.at(
                   static_cast<size_t>(message.kind))
            << " uid=" << message.uid;
    }

    void operator()(const llm::SubscribeMessage& message) const
    {
        out << "subscribe interval=" << message.interval.As(Time::MS);
    }

    void operator()(const llm::LoadMessage& load) const
    {
        out << "load requests=" << load.requests;
    }
};

} // namespace

TypeId
LlmMessageHeader::GetTypeId()
{
    static TypeId tid = TypeId("ns3::LlmMessageHeader")
                            .SetParent<Header>()
                            .SetGroupName("LlmServing")
                            .AddConstructor<LlmMessageHeader>();
    return tid;
}

TypeId
LlmMessageHeader::GetInstanceTypeId() const
{
    return GetTypeId();
}

void
LlmMessageHeader::Print(std::ostream& out) const
{
    if (llm::Message message; llm::Decode(m_bytes, message))
    {
        std::visit(MessagePrinter{out}, message.body);
        out << " bytes=" << llm::GetWireSize(message);
    }
    else
    {
        out << "part of a message";
    }
}

} // namespace ns3
