// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-route.h"

#include "llm-tcp-settings.h"

#include "ns3/ipv4-route.h"
#include "ns3/ipv4-routing-protocol.h"
#include "ns3/ipv6-route.h"
#include "ns3/ipv6-routing-protocol.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

template <typename Ip, typename IpHeader, typename IpAddress>
uint32_t
FindMtu(IpAddress peer, Ptr<Node> node)
{
    IpHeader header;
    header.SetDestination(peer);
    Socket::SocketErrno error = Socket::ERROR_NOTERROR;
    const auto route =
        node->GetObject<Ip>()->GetRoutingProtocol()->RouteOutput(nullptr, header, nullptr, error);
    if (!route || !route->GetOutputDevice())
    {
        return ETHERNET_MTU;
    }
    const auto device = route->GetOutputDevice();
    const bool wire =
        device->IsPointToPoint() || device->GetInstanceTypeId().GetName() == "ns3::CsmaNetDevice";
    return wire ? device->GetMtu() : std::min<uint32_t>(device->GetMtu(), ETHERNET_MTU);
}

} // namespace

uint32_t
GetMtuTowards(Ipv4Address peer, Ptr<Node> node)
{
    return FindMtu<Ipv4, Ipv4Header>(peer, node);
}

uint32_t
GetMtuTowards(Ipv6Address peer, Ptr<Node> node)
{
    return FindMtu<Ipv6, Ipv6Header>(peer, node);
}

} // namespace ns3::llm
