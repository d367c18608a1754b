// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-path.h"

#include "ns3/channel.h"
#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/ipv4-l3-protocol.h"
#include "ns3/ipv4-route.h"
#include "ns3/ipv4-routing-protocol.h"
#include "ns3/ipv6-l3-protocol.h"
#include "ns3/ipv6-route.h"
#include "ns3/ipv6-routing-protocol.h"
#include "ns3/llm-error.h"
#include "ns3/packet.h"
#include "ns3/simulator.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

/// With the timestamp option.
constexpr uint32_t TCP_HEADER_BYTES = 32;

/// The default time to live; a longer path is a routing loop.
constexpr std::size_t MOST_HOPS = 64;

struct Version4
{
    using Address = Ipv4Address;
    using Header = Ipv4Header;
    using Protocol = Ipv4L3Protocol;
    static constexpr uint32_t HEADER_BYTES = 20;
};

struct Version6
{
    using Address = Ipv6Address;
    using Header = Ipv6Header;
    using Protocol = Ipv6L3Protocol;
    static constexpr uint32_t HEADER_BYTES = 40;
};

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

int64_t
FlowPath::GetLatency(uint32_t bytes) const
{
    int64_t latency = 0;
    for (const auto* link : links)
    {
        latency += link->GetLatency(bytes + headerBytes);
    }
    return latency;
}

int64_t
FlowPath::GetEarliestArrival(int64_t time, uint32_t bytes, std::size_t hop) const
{
    for (; hop < links.size(); ++hop)
    {
        time = links[hop]->GetEarliestArrival(time, bytes + headerBytes);
    }
    return time;
}

double
FlowPath::GetSpacing(uint32_t bytes) const
{
    double spacing = 0;
    for (const auto* link : links)
    {
        spacing = std::max(spacing, link->GetBusyTime(bytes + headerBytes));
    }
    return spacing;
}

void
FlowPath::Check(int64_t now) const
{
    for (auto* link : links)
    {
        link->Check(now);
    }
}

std::shared_ptr<const FlowRoute>
FlowRouteFinder::Find(Ptr<Node> node, const Address& remote)
{
    if (InetSocketAddress::IsMatchingType(remote))
    {
        return FindBothWays<Version4>(node, InetSocketAddress::ConvertFrom(remote).GetIpv4());
    }
    return FindBothWays<Version6>(node, Inet6SocketAddress::ConvertFrom(remote).GetIpv6());
}

template <typename Ip>
std::shared_ptr<const FlowRoute>
FlowRouteFinder::FindBothWays(Ptr<Node> node, typename Ip::Address remote)
{
    if (!node->GetObject<typename Ip::Protocol>())
    {
        throw LlmError("node " + std::to_string(node->GetId()) +
                       " has no IP stack of the version that its remote address needs");
    }
    auto route = std::make_shared<FlowRoute>();
    auto local = remote;
    const auto peer = Walk<Ip>(node, remote, local, route->out);
    return peer && Walk<Ip>(peer, local, remote, route->back) == node ? route : nullptr;
}

template <typename Ip>
Ptr<Node>
FlowRouteFinder::Walk(Ptr<Node> node,
                      typename Ip::Address destination,
                      typename Ip::Address& source,
                      FlowPath& path)
{
    path.headerBytes = Ip::HEADER_BYTES + TCP_HEADER_BYTES;
    typename Ip::Header header;
    header.SetDestination(destination);
    auto ip = node->GetObject<typename Ip::Protocol>();
    bool forwards = true;
    while (ip->GetInterfaceForAddress(destination) < 0)
    {
        const auto routing = ip->GetRoutingProtocol();
        if (!routing || !forwards || path.links.size() == MOST_HOPS)
        {
            return nullptr;
        }
        Socket::SocketErrno error{};
        const auto route = routing->RouteOutput(Create<Packet>(), header, nullptr, error);
        if (!route)
        {
            return nullptr;
        }
        if (path.links.empty())
        {
            source = route->GetSource();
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
