// SPDX-License-Identifier: GPL-2.0-only

#include "llm-endpoint.h"

#include "../common/llm-type-names.h"
#include "../io/llm-text.h"
#include "../transport/direct/llm-direct-transport.h"

#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/ipv4.h"
#include "ns3/ipv6.h"
#include "ns3/llm-error.h"

#include <set>

namespace ns3::llm
{

Endpoint::Endpoint(Ptr<Node> node)
    : m_node(node)
{
    if (!node)
    {
        throw LlmError("an LLM application must be added to a node before it is used");
    }
}

Endpoint::~Endpoint()
{
    m_pools.clear();
    m_acceptor.reset();
    for (const auto& [type, transport] : m_transports)
    {
        transport->Dispose();
    }
}

Address
Endpoint::FindAddress(Ptr<Node> node, uint16_t port)
{
    if (!node)
    {
        throw LlmError("an LLM application has no address until it is added to a node");
    }
    const auto ipv4 = node->GetObject<Ipv4>();
    for (uint32_t i = 0; ipv4 && i < ipv4->GetNInterfaces(); ++i)
    {
        if (ipv4->GetNAddresses(i) > 0 && !ipv4->GetAddress(i, 0).GetLocal().IsLocalhost())
        {
            return InetSocketAddress(ipv4->GetAddress(i, 0).GetLocal(), port);
        }
    }
    const auto ipv6 = node->GetObject<Ipv6>();
    for (uint32_t i = 0; ipv6 && i < ipv6->GetNInterfaces(); ++i)
    {
        for (uint32_t j = 0; j < ipv6->GetNAddresses(i); ++j)
        {
            if (ipv6->GetAddress(i, j).GetScope() == Ipv6InterfaceAddress::GLOBAL)
            {
                return Inet6SocketAddress(ipv6->GetAddress(i, j).GetAddress(), port);
            }
        }
    }
    // The direct address would silently leave the network out of the results.
    if (ipv4 || ipv6 || node->GetNDevices() > 0)
    {
        throw LlmError("node " + std::to_string(node->GetId()) +
                       " has no IP address yet: assign addresses first, or use GetDirectAddress() "
                       "for no network");
    }
    return LlmDirectTransport::MakeAddress(node, port);
}

void
Endpoint::Listen(const std::string& transports, uint16_t port, const Acceptor::Callback& accept)
{
    if (!m_acceptor)
    {
        m_acceptor.emplace(accept);
    }
    const std::string what = "Transports \"" + transports + "\"";
    std::set<TypeId> types;
    for (const auto& entry : Split(transports, ','))
    {
        // A TypeId's name has colons too.
        const auto colon = entry.rfind(':');
        const bool hasPort = colon != std::string::npos && colon > 0 && entry[colon - 1] != ':';
        const auto name = hasPort ? entry.substr(0, colon) : entry;
        const auto type = FindType(LlmTransport::GetTypeId(), name);
        if (!types.insert(type).second)
        {
            throw LlmError(what + " names " + name + " twice");
        }
        auto* transport = PeekPointer(GetTransport(type));
        transport->Listen(hasPort ? ParseCount(entry.substr(colon + 1), what, UINT16_MAX) : port,
                          [this, transport](Ptr<LlmConnection> connection) {
                              m_acceptor->Add(connection, *transport);
                          });
    }
    if (types.empty())
    {
        throw LlmError(what + " names none, so nobody could connect");
    }
}

void
Endpoint::StopListening()
{
    for (const auto& [type, transport] : m_transports)
    {
        transport->StopListening();
    }
}

ConnectionPool&
Endpoint::GetPool(TypeId transport, const Address& remote, const ConnectionPool::Settings& settings)
{
    const auto type =
        LlmDirectTransport::IsDirect(remote) ? LlmDirectTransport::GetTypeId() : transport;
    return m_pools.try_emplace({type, settings.http2, remote}, GetTransport(type), remote, settings)
        .first->second;
}

void
Endpoint::CloseIdle()
{
    for (auto& [key, pool] : m_pools)
    {
        pool.CloseIdle();
    }
    if (m_acceptor)
    {
        m_acceptor->CloseAll();
    }
}

Ptr<LlmTransport>
Endpoint::GetTransport(TypeId type)
{
    auto& transport = m_transports[type];
    if (!transport)
    {
        transport = LlmTransport::Create(type, m_node);
    }
    return transport;
}

uint32_t
GetApplicationNumber(const Application& application)
{
    constexpr uint32_t PER_NODE = 1 << 14;
    const auto node = application.GetNode();
    uint32_t index = 0;
    while (node && PeekPointer(node->GetApplication(index)) != &application)
    {
        ++index;
    }
    if (!node || index + 1 >= PER_NODE || node->GetId() > UINT32_MAX / PER_NODE)
    {
        throw LlmError(
            "an LLM application must be among the first 16383 of one of the first 262144 nodes");
    }
    return node->GetId() * PER_NODE + index + 1;
}

bool
IsHttp2(const std::string& version, const char* attribute)
{
    if (version != "1.1" && version != "2")
    {
        throw LlmError(std::string(attribute) + " must be 1.1 or 2, not \"" + version + "\"");
    }
    return version == "2";
}

TypeId
ChooseOnwardTransport(const std::string& name, TypeId incoming)
{
    if (name.empty() && incoming != LlmDirectTransport::GetTypeId())
    {
        return incoming;
    }
    return FindType(LlmTransport::GetTypeId(), name.empty() ? "tcp" : name);
}

} // namespace ns3::llm
