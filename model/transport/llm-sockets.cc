// SPDX-License-Identifier: GPL-2.0-only

#include "llm-sockets.h"

#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/ipv4.h"
#include "ns3/ipv6.h"
#include "ns3/llm-error.h"
#include "ns3/socket-factory.h"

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
RefuseTakenPort(uint16_t port, const Node& node)
{
    throw LlmError("port " + std::to_string(port) + " of node " + std::to_string(node.GetId()) +
                   " is taken");
}

Ptr<Socket>
CreateSocketFor(const Address& remote, Ptr<Node> node, TypeId factory)
{
    const bool ipv6 = Inet6SocketAddress::IsMatchingType(remote);
    const auto who = [&] { return "node " + std::to_string(node->GetId()) + " cannot connect: "; };
    if (!ipv6 && !InetSocketAddress::IsMatchingType(remote))
    {
        throw LlmError(
            who() +
            "tcp, udp and quic need an InetSocketAddress or Inet6SocketAddress, with the port");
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
