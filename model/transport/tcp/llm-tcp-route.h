// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_ROUTE_H
#define LLM_TCP_ROUTE_H

#include "ns3/ipv4-address.h"
#include "ns3/ipv6-address.h"
#include "ns3/node.h"

#include <cstdint>

namespace ns3::llm
{

/// The MTU of the device through which the node reaches the peer. Only a wire's counts for more
/// than 1500: ns-3's radios claim up to 30,000, and some routing protocols answer with loopback.
uint32_t GetMtuTowards(Ipv4Address peer, Ptr<Node> node);
uint32_t GetMtuTowards(Ipv6Address peer, Ptr<Node> node);

} // namespace ns3::llm

#endif // LLM_TCP_ROUTE_H
