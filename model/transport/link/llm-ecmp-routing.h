// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ECMP_ROUTING_H
#define LLM_ECMP_ROUTING_H

#include "../../common/llm-hash.h"

#include "ns3/ipv4-static-routing.h"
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

/// For decltype: a method's parameter. RouteInput takes its callbacks by value or by reference,
/// depending on the release of ns-3.
template <std::size_t INDEX, typename Class, typename... Parameters>
std::tuple_element_t<INDEX, std::tuple<Parameters...>> ParameterOf(bool (Class::*)(Parameters...));

template <typename IpAddress>
struct NextHops
{
    /// Each a device, and the address at its link's other end.
    std::vector<std::pair<Ptr<NetDevice>, IpAddress>> hops;

    /// Addresses and ports are the same in every replication, and the collisions should not be.
    uint64_t salt{MixHash(RngSeedManager::GetSeed(), RngSeedManager::GetRun())};
};

} // namespace llm

/// Static routing with per-flow equal-cost multipath (ECMP). What a route sends to the first next
/// hop goes to any of them, by a hash of the packet's addresses and ports and of the run's seed and
/// number. ns-3's own ECMP draws anew for each packet, which reorders them.
class LlmIpv4EcmpRouting : public Ipv4StaticRouting
{
    template <std::size_t INDEX>
    using Input = decltype(llm::ParameterOf<INDEX>(&Ipv4RoutingProtocol::RouteInput));

  public:
    static TypeId GetTypeId();

    /// @return how many there are now
    std::size_t AddNextHop(Ptr<NetDevice> device, Ipv4Address gateway);

    /// @param packet null, or beginning with its TCP or UDP header
    Ptr<Ipv4Route> RouteOutput(Ptr<Packet> packet,
                               const Ipv4Header& header,
                               Ptr<NetDevice> device,
                               Socket::SocketErrno& error) override;

    bool RouteInput(Ptr<const Packet> packet,
                    const Ipv4Header& header,
                    Ptr<const NetDevice> device,
                    Input<3> forward,
                    Input<4> multicast,
                    Input<5> deliver,
                    Input<6> fail) override;

  protected:
    void DoDispose() override;

  private:
    llm::NextHops<Ipv4Address> m_nextHops;
};

/// As LlmIpv4EcmpRouting.
class LlmIpv6EcmpRouting : public Ipv6StaticRouting
{
    template <std::size_t INDEX>
    using Input = decltype(llm::ParameterOf<INDEX>(&Ipv6RoutingProtocol::RouteInput));

  public:
    static TypeId GetTypeId();

    /// @return how many there are now
    std::size_t AddNextHop(Ptr<NetDevice> device, Ipv6Address gateway);

    Ptr<Ipv6Route> RouteOutput(Ptr<Packet> packet,
                               const Ipv6Header& header,
                               Ptr<NetDevice> device,
                               Socket::SocketErrno& error) override;

    bool RouteInput(Ptr<const Packet> packet,
                    const Ipv6Header& header,
                    Ptr<const NetDevice> device,
                    Input<3> forward,
                    Input<4> multicast,
                    Input<5> deliver,
                    Input<6> fail) override;

  protected:
    void DoDispose() override;

  private:
    llm::NextHops<Ipv6Address> m_nextHops;
};

} // namespace ns3

#endif // LLM_ECMP_ROUTING_H
