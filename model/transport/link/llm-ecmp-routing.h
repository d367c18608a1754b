// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ECMP_ROUTING_H
#define LLM_ECMP_ROUTING_H

#include "../../common/llm-hash.h"

#include "ns3/ipv4-route.h"
#include "ns3/ipv4-static-routing.h"
#include "ns3/ipv6-route.h"
#include "ns3/ipv6-static-routing.h"
#include "ns3/rng-seed-manager.h"

#include <cstddef>
#include <tuple>
#include <utility>
#include <vector>

namespace ns3
{

namespace llm
{

/// Of a packet's addresses and ports; a fragment's ports do not count.
/// @param packet null, or beginning with its TCP or UDP header
uint64_t HashFlow(const Ptr<const Packet>& packet, const Ipv4Header& header);
uint64_t HashFlow(const Ptr<const Packet>& packet, const Ipv6Header& header);

/// For decltype: a method's parameter. RouteInput takes its callbacks by value or by reference,
/// depending on the release of ns-3.
template <std::size_t INDEX, typename Class, typename... Parameters>
std::tuple_element_t<INDEX, std::tuple<Parameters...>> ParameterOf(bool (Class::*)(Parameters...));

/// Static routing with per-flow equal-cost multipath (ECMP). What a route sends to the first next
/// hop goes to any of them, by HashFlow. ns-3's own ECMP draws anew for each packet, which reorders
/// them.
template <typename StaticRouting, typename Route, typename IpHeader, typename IpAddress>
class EcmpRouting : public StaticRouting
{
    template <std::size_t INDEX>
    using Input = decltype(ParameterOf<INDEX>(&StaticRouting::RouteInput));

  public:
    /// @return how many there are now
    std::size_t AddNextHop(Ptr<NetDevice> device, IpAddress gateway)
    {
        m_nextHops.emplace_back(device, gateway);
        return m_nextHops.size();
    }

    Ptr<Route> RouteOutput(Ptr<Packet> packet,
                           const IpHeader& header,
                           Ptr<NetDevice> device,
                           Socket::SocketErrno& error) override
    {
        auto route = StaticRouting::RouteOutput(packet, header, device, error);
        if (route && !device)
        {
            Spread(*route, packet, header);
        }
        return route;
    }

    bool RouteInput(Ptr<const Packet> packet,
                    const IpHeader& header,
                    Ptr<const NetDevice> device,
                    Input<3> forward,
                    Input<4> multicast,
                    Input<5> deliver,
                    Input<6> fail) override
    {
        // The two versions of IP pass the route in different places.
        const typename StaticRouting::UnicastForwardCallback spread([&](const auto&... arguments) {
            Spread(*std::get<const Ptr<Route>&>(std::tie(arguments...)), packet, header);
            forward(arguments...);
        });
        return StaticRouting::RouteInput(packet, header, device, spread, multicast, deliver, fail);
    }

  protected:
    void DoDispose() override
    {
        m_nextHops.clear();
        StaticRouting::DoDispose();
    }

  private:
    void Spread(Route& route, const Ptr<const Packet>& packet, const IpHeader& header) const
    {
        if (!m_nextHops.empty() && route.GetGateway() == m_nextHops.front().second)
        {
            const uint64_t hash = MixHash(m_salt, HashFlow(packet, header));
            const auto& [device, gateway] = m_nextHops[hash % m_nextHops.size()];
            route.SetOutputDevice(device);
            route.SetGateway(gateway);
        }
    }

    std::vector<std::pair<Ptr<NetDevice>, IpAddress>> m_nextHops;

    /// Addresses and ports are the same in every replication, and the collisions should not be.
    uint64_t m_salt{MixHash(RngSeedManager::GetSeed(), RngSeedManager::GetRun())};
};

} // namespace llm

class LlmIpv4EcmpRouting
    : public llm::EcmpRouting<Ipv4StaticRouting, Ipv4Route, Ipv4Header, Ipv4Address>
{
  public:
    static TypeId GetTypeId();
};

class LlmIpv6EcmpRouting
    : public llm::EcmpRouting<Ipv6StaticRouting, Ipv6Route, Ipv6Header, Ipv6Address>
{
  public:
    static TypeId GetTypeId();
};

} // namespace ns3

#endif // LLM_ECMP_ROUTING_H
