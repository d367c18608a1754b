// SPDX-License-Identifier: GPL-2.0-only

#include "llm-ecmp-routing.h"

#include "ns3/hash.h"
#include "ns3/ipv4-route.h"
#include "ns3/ipv6-route.h"
#include "ns3/packet.h"

#include <array>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmIpv4EcmpRouting);
NS_OBJECT_ENSURE_REGISTERED(LlmIpv6EcmpRouting);

namespace
{

bool
IsFragment(const Ipv4Header& header)
{
    return !header.IsLastFragment() || header.GetFragmentOffset() > 0;
}

bool
IsFragment(const Ipv6Header& header)
{
    return header.GetNextHeader() == Ipv6Header::IPV6_EXT_FRAGMENTATION;
}

template <typename IpHeader>
uint64_t
HashFlow(const Ptr<const Packet>& packet, const IpHeader& header)
{
    constexpr std::size_t ADDRESS_BYTES = 16;
    constexpr uint32_t PORTS_BYTES = 4;
    std::array<uint8_t, 2 * ADDRESS_BYTES + PORTS_BYTES> key{};
    header.GetSource().Serialize(key.data());
    header.GetDestination().Serialize(&key[ADDRESS_BYTES]);
    if (packet && !IsFragment(header))
    {
        packet->CopyData(&key[2 * ADDRESS_BYTES], PORTS_BYTES);
    }
    return Hash64(reinterpret_cast<const char*>(key.data()), key.size());
}

template <typename Route, typename NextHops, typename IpHeader>
Ptr<Route>
Spread(Ptr<Route> route,
       const NextHops& nextHops,
       const Ptr<const Packet>& packet,
       const IpHeader& header)
{
    if (route && !nextHops.hops.empty() && route->GetGateway() == nextHops.hops.front().second)
    {
        const uint64_t hash = llm::MixHash(nextHops.salt, HashFlow(packet, header));
        const auto& [device, gateway] = nextHops.hops[hash % nextHops.hops.size()];
        route->SetOutputDevice(device);
        route->SetGateway(gateway);
    }
    return route;
}

} // namespace

TypeId
LlmIpv4EcmpRouting::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmIpv4EcmpRouting").SetParent<Ipv4StaticRouting>().SetGroupName("LlmServing");
    return tid;
}

std::size_t
LlmIpv4EcmpRouting::AddNextHop(Ptr<NetDevice> device, Ipv4Address gateway)
{
    m_nextHops.hops.emplace_back(device, gateway);
    return m_nextHops.hops.size();
}

Ptr<Ipv4Route>
LlmIpv4EcmpRouting::RouteOutput(Ptr<Packet> packet,
                                const Ipv4Header& header,
                                Ptr<NetDevice> device,
                                Socket::SocketErrno& error)
{
    const auto route = Ipv4StaticRouting::RouteOutput(packet, header, device, error);
    return device ? route : Spread(route, m_nextHops, packet, header);
}

bool
LlmIpv4EcmpRouting::RouteInput(Ptr<const Packet> packet,
                               const Ipv4Header& header,
                               Ptr<const NetDevice> device,
                               Input<3> forward,
                               Input<4> multicast,
                               Input<5> deliver,
                               Input<6> fail)
{
    const UnicastForwardCallback spread(
        [&](Ptr<Ipv4Route> route, Ptr<const Packet>, const Ipv4Header&) {
            forward(Spread(route, m_nextHops, packet, header), packet, header);
        });
    return Ipv4StaticRouting::RouteInput(packet, header, device, spread, multicast, deliver, fail);
}

void
LlmIpv4EcmpRouting::DoDispose()
{
    m_nextHops.hops.clear();
    Ipv4StaticRouting::DoDispose();
}

TypeId
LlmIpv6EcmpRouting::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmIpv6EcmpRouting").SetParent<Ipv6StaticRouting>().SetGroupName("LlmServing");
    return tid;
}

std::size_t
LlmIpv6EcmpRouting::AddNextHop(Ptr<NetDevice> device, Ipv6Address gateway)
{
    m_nextHops.hops.emplace_back(device, gateway);
    return m_nextHops.hops.size();
}

Ptr<Ipv6Route>
LlmIpv6EcmpRouting::RouteOutput(Ptr<Packet> packet,
                                const Ipv6Header& header,
                                Ptr<NetDevice> device,
                                Socket::SocketErrno& error)
{
    const auto route = Ipv6StaticRouting::RouteOutput(packet, header, device, error);
    return device ? route : Spread(route, m_nextHops, packet, header);
}

bool
LlmIpv6EcmpRouting::RouteInput(Ptr<const Packet> packet,
                               const Ipv6Header& header,
                               Ptr<const NetDevice> device,
                               Input<3> forward,
                               Input<4> multicast,
                               Input<5> deliver,
                               Input<6> fail)
{
    const UnicastForwardCallback spread(
        [&](Ptr<const NetDevice>, Ptr<Ipv6Route> route, Ptr<const Packet>, const Ipv6Header&) {
            forward(device, Spread(route, m_nextHops, packet, header), packet, header);
        });
    return Ipv6StaticRouting::RouteInput(packet, header, device, spread, multicast, deliver, fail);
}

void
LlmIpv6EcmpRouting::DoDispose()
{
    m_nextHops.hops.clear();
    Ipv6StaticRouting::DoDispose();
}

} // namespace ns3
