// SPDX-License-Identifier: GPL-2.0-only

#include "llm-packet-connection.h"

#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/ipv4.h"
#include "ns3/ipv6.h"
#include "ns3/llm-error.h"
#include "ns3/socket-factory.h"

#include <utility>

namespace ns3::llm
{

namespace
{

bool
HasProtocols(Ptr<Node> node, bool ipv6, TypeId factory)
{
    return node->GetObject<SocketFactory>(factory) &&
           node->GetObject<Object>(ipv6 ? Ipv6::GetTypeId() : Ipv4::GetTypeId());
}

} // namespace

void
PacketConnection::ReportOpen()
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
PacketConnection::Deliver(ByteCursor input)
{
    while (IsOpen() && input.GetLeft() > 0)
    {
        Message message;
        const auto result = m_reader.Read(input, message);
        if (result == MessageReader::Result::MALFORMED)
        {
            return false;
        }
        if (result == MessageReader::Result::MESSAGE && m_listener)
        {
            OnDelivery(message);
            m_listener->OnMessage(message);
        }
    }
    return true;
}

void
PacketConnection::ReportClosed(const std::string& reason)
{
    if (std::exchange(m_state, State::CLOSED) != State::CLOSED && m_listener)
    {
        std::exchange(m_listener, nullptr)->OnClosed(reason);
    }
}

Ptr<Socket>
CreateSocketFor(const Address& remote, Ptr<Node> node, TypeId factory)
{
    const bool ipv6 = Inet6SocketAddress::IsMatchingType(remote);
    const auto who = [&] { return "node " + std::to_string(node->GetId()) + " cannot connect: "; };
    if (!ipv6 && !InetSocketAddress::IsMatchingType(remote))
    {
        throw LlmError(
            who() + "tcp and udp need an InetSocketAddress or Inet6SocketAddress, with the port");
    }
    if (!HasProtocols(node, ipv6, factory))
    {
        throw LlmError(who() + "it needs " + (ipv6 ? "IPv6" : "IPv4") + " and an " +
                       factory.GetName() + "; install an internet stack");
    }
    return Socket::CreateSocket(node, factory);
}

Ptr<Socket>
BindPort(uint16_t port, bool ipv6, Ptr<Node> node, TypeId factory)
{
    if (!HasProtocols(node, ipv6, factory))
    {
        return nullptr;
    }
    auto socket = Socket::CreateSocket(node, factory);
    const Address local = ipv6 ? Address(Inet6SocketAddress(Ipv6Address::GetAny(), port))
                               : Address(InetSocketAddress(Ipv4Address::GetAny(), port));
    if (socket->Bind(local) != 0)
    {
        RefuseTakenPort(port, *node);
    }
    return socket;
}

} // namespace ns3::llm
