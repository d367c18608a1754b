// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_ROUTES_H
#define LLM_FLOW_ROUTES_H

#include "llm-flow-path.h"

#include "ns3/address.h"
#include "ns3/node.h"

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace ns3::llm
{

/// Follows the nodes' own routing, and keeps one FlowLink for each wire that it meets and one
/// FlowRoute for each way.
class FlowRouteFinder
{
  public:
    struct Result
    {
        const FlowRoute* route{nullptr}; //!< Null if there is none
        bool dependsOnPorts{false};      //!< Another connection may take another route
    };

    /// Throws LlmError if there is a route that cannot be modelled.
    /// @param remote an IPv4 or IPv6 socket address
    Result Find(Ptr<Node> node, uint16_t localPort, const Address& remote);

    /// The ephemeral port that the node gave out last, for all its transport objects.
    uint16_t& GetLastPort(const Node& node, bool ipv6);

    /// Moves on to the next ephemeral port, as ns-3 does.
    static uint16_t TakePort(uint16_t& last);

    /// The link that the device sends on; null if no path has crossed it.
    const FlowLink* FindLink(Ptr<NetDevice> sender) const;

  private:
    template <typename Ip>
    struct Ends
    {
        typename Ip::Address source; //!< Any address, until the first node has chosen one
        typename Ip::Address destination;
        uint16_t sourcePort;
        uint16_t destinationPort;
    };

    struct IsBefore
    {
        bool operator()(const FlowRoute& a, const FlowRoute& b) const;
    };

    template <typename Ip>
    Result FindBothWays(Ptr<Node> node, Ends<Ip> ends);

    /// @return the node at the end, or null
    template <typename Ip>
    Ptr<Node> Walk(Ptr<Node> node, Ends<Ip>& ends, FlowPath& path, bool& dependsOnPorts);

    FlowLink& GetLink(Ptr<NetDevice> sender);

    /// By sending device, or by channel if the medium is shared.
    std::unordered_map<const Object*, FlowLink> m_links;
    std::set<FlowRoute, IsBefore> m_routes;
    std::map<std::pair<uint32_t, bool>, uint16_t> m_lastPorts;
};

} // namespace ns3::llm

#endif // LLM_FLOW_ROUTES_H
