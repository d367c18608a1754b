// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-routes.h"

#include "ns3/channel.h"
#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/ipv4-l3-protocol.h"
#include "ns3/ipv4-list-routing.h"
#include "ns3/ipv4-route.h"
#include "ns3/ipv4-routing-protocol.h"
#include "ns3/ipv6-l3-protocol.h"
#include "ns3/ipv6-list-routing.h"
#include "ns3/ipv6-route.h"
#include "ns3/ipv6-routing-protocol.h"
#include "ns3/llm-error.h"
#include "ns3/packet.h"
#include "ns3/tcp-header.h"
#include "ns3/tcp-l4-protocol.h"

#include <algorithm>
#include <tuple>

namespace ns3::llm
{

namespace
{

/// With the timestamp option.
constexpr uint32_t TCP_HEADER_BYTES = 32;

/// The default time to live; a longer path is a routing loop.
constexpr std::size_t MOST_HOPS = 64;

constexpr uint16_t FIRST_EPHEMERAL_PORT = 49152;

struct Version4
{
    using Address = Ipv4Address;
    using Header = Ipv4Header;
    using Protocol = Ipv4L3Protocol;
    using ListRouting = Ipv4ListRouting;
    static constexpr uint32_t HEADER_BYTES = 20;

    static void MarkAsTcp(Header& header)
    {
        header.SetProtocol(TcpL4Protocol::PROT_NUMBER);
    }
};

struct Version6
{
    using Address = Ipv6Address;
    using Header = Ipv6Header;
    using Protocol = Ipv6L3Protocol;
    using ListRouting = Ipv6ListRouting;
    static constexpr uint32_t HEADER_BYTES = 40;

    static void MarkAsTcp(Header& header)
    {
        header.SetNextHeader(TcpL4Protocol::PROT_NUMBER);
    }
};

/// ns-3's own protocols route by the destination alone. Any other may hash the ports.
template <typename Ip>
bool
MayReadPorts(Ptr<Object> routing)
{
    if (const auto list = DynamicCast<typename Ip::ListRouting>(routing))
    {
        bool reads = false;
        for (uint32_t i = 0; i < list->GetNRoutingProtocols(); ++i)
        {
            int16_t priority = 0;
            reads = reads || MayReadPorts<Ip>(list->GetRoutingProtocol(i, priority));
        }
        return reads;
    }
    static const std::set<std::string> blind{"ns3::Ipv4StaticRouting",
                                             "ns3::Ipv6StaticRouting",
                                             "ns3::Ipv4GlobalRouting",
                                             "ns3::Ipv6GlobalRouting",
                                             "ns3::Ipv4NixVectorRouting",
                                             "ns3::Ipv6NixVectorRouting",
                                             "ns3::Rip",
                                             "ns3::RipNg",
                                             "ns3::olsr::RoutingProtocol"};
    return blind.count(routing->GetInstanceTypeId().GetName()) == 0;
}

/// The device at the other end of a wire, or on a shared medium the one whose node has `address`.
template <typename Ip>
Ptr<NetDevice>
FindNeighbour(Ptr<NetDevice> sender, typename Ip::Address address)
{
    const auto channel = sender->GetChannel();
    for (std::size_t i = 0; channel && i < channel->GetNDevices(); ++i)
    {
        const auto device = channel->GetDevice(i);
        const auto ip = device->GetNode()->GetObject<typename Ip::Protocol>();
        const bool hasInterface = ip && ip->GetInterfaceForDevice(device) >= 0;
        if (!hasInterface && FlowLink::IsSharedMedium(sender))
        {
            RefuseFlow("a CSMA link with a bridge or a host without IP, as node " +
                       std::to_string(device->GetNode()->GetId()) + " is");
        }
        if (device != sender && hasInterface &&
            (!FlowLink::IsSharedMedium(sender) || ip->GetInterfaceForAddress(address) >= 0))
        {
            return device;
        }
    }
    return nullptr;
}

const Object*
GetWire(Ptr<NetDevice> sender)
{
    if (FlowLink::IsSharedMedium(sender))
    {
        return PeekPointer(sender->GetChannel());
    }
    return PeekPointer(sender);
}

} // namespace

bool
FlowRouteFinder::IsBefore::operator()(const FlowRoute& a, const FlowRoute& b) const
{
    return std::tie(a.out.destination, a.out.headerBytes, a.out.links, a.back.links) <
           std::tie(b.out.destination, b.out.headerBytes, b.out.links, b.back.links);
}

uint16_t&
FlowRouteFinder::GetLastPort(const Node& node, bool ipv6)
{
    return m_lastPorts.try_emplace({node.GetId(), ipv6}, FIRST_EPHEMERAL_PORT).first->second;
}

uint16_t
FlowRouteFinder::TakePort(uint16_t& last)
{
    return last = last == UINT16_MAX ? FIRST_EPHEMERAL_PORT : last + 1;
}

FlowRouteFinder::Result
FlowRouteFinder::Find(Ptr<Node> node, uint16_t localPort, const Address& remote)
{
    if (InetSocketAddress::IsMatchingType(remote))
    {
        const auto to = InetSocketAddress::ConvertFrom(remote);
        return FindBothWays<Version4>(
            node,
            {Ipv4Address::GetAny(), to.GetIpv4(), localPort, to.GetPort()});
    }
    const auto to = Inet6SocketAddress::ConvertFrom(remote);
    return FindBothWays<Version6>(node,
                                  {Ipv6Address::GetAny(), to.GetIpv6(), localPort, to.GetPort()});
}

template <typename Ip>
FlowRouteFinder::Result
FlowRouteFinder::FindBothWays(Ptr<Node> node, Ends<Ip> ends)
{
    if (!node->GetObject<typename Ip::Protocol>())
    {
        throw LlmError("node " + std::to_string(node->GetId()) +
                       " has no IP stack of the version that its remote address needs");
    }
    FlowRoute route;
    Result result;
    const auto peer = Walk(node, ends, route.out, result.dependsOnPorts);
    Ends<Ip> back{ends.destination,
                  ends.source.IsAny() ? ends.destination : ends.source,
                  ends.destinationPort,
                  ends.sourcePort};
    if (peer && Walk(peer, back, route.back, result.dependsOnPorts) == node)
    {
        result.route = &*m_routes.insert(std::move(route)).first;
    }
    return result;
}

template <typename Ip>
Ptr<Node>
FlowRouteFinder::Walk(Ptr<Node> node, Ends<Ip>& ends, FlowPath& path, bool& dependsOnPorts)
{
    const auto destination = ends.destination;
    path.headerBytes = Ip::HEADER_BYTES + TCP_HEADER_BYTES;
    typename Ip::Header header;
    header.SetDestination(destination);
    Ip::MarkAsTcp(header);
    auto ip = node->GetObject<typename Ip::Protocol>();
    bool forwards = true;
    while (ip->GetInterfaceForAddress(destination) < 0)
    {
        const auto routing = ip->GetRoutingProtocol();
        if (!routing || !forwards || path.links.size() == MOST_HOPS)
        {
            return nullptr;
        }
        const auto ask = [&](Ptr<Packet> packet) {
            Socket::SocketErrno error{};
            header.SetSource(ends.source);
            return routing->RouteOutput(packet, header, nullptr, error);
        };
        // Like a socket, it asks once for its own address, and then for each packet.
        const bool readsPorts = MayReadPorts<Ip>(routing);
        const bool needsSource = ends.source.IsAny();
        auto route = needsSource || !readsPorts ? ask(Create<Packet>()) : nullptr;
        if (route && needsSource)
        {
            ends.source = route->GetSource();
        }
        if (readsPorts)
        {
            dependsOnPorts = true;
            TcpHeader ports;
            ports.SetSourcePort(ends.sourcePort);
            ports.SetDestinationPort(ends.destinationPort);
            const auto packet = Create<Packet>();
            packet->AddHeader(ports);
            route = ask(packet);
        }
        if (!route)
        {
            return nullptr;
        }

        const Ptr<NetDevice> sender = route->GetOutputDevice();
        FlowLink::CheckKind(sender);
        const auto gateway = route->GetGateway();
        const auto receiver = FindNeighbour<Ip>(sender, gateway.IsAny() ? destination : gateway);
        if (!receiver)
        {
            return nullptr;
        }
        if (receiver->GetNode()->GetSystemId() != node->GetSystemId())
        {
            RefuseFlow("a path between the ranks of a distributed run");
        }

        auto& link = GetLink(sender);
        link.Watch(ip->GetInterface(ip->GetInterfaceForDevice(sender)));
        node = receiver->GetNode();
        ip = node->GetObject<typename Ip::Protocol>();
        const auto interface = ip->GetInterfaceForDevice(receiver);
        link.Watch(ip->GetInterface(interface));
        forwards = ip->IsForwarding(interface);
        path.links.push_back(&link);
        path.mtu = std::min<uint32_t>(path.mtu, sender->GetMtu());
    }
    path.destination = node->GetId();
    return node;
}

FlowLink&
FlowRouteFinder::GetLink(Ptr<NetDevice> sender)
{
    return m_links.try_emplace(GetWire(sender), sender).first->second;
}

const FlowLink*
FlowRouteFinder::FindLink(Ptr<NetDevice> sender) const
{
    const auto found = m_links.find(GetWire(sender));
    return found == m_links.end() ? nullptr : &found->second;
}

} // namespace ns3::llm
