// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_PATH_H
#define LLM_FLOW_PATH_H

#include "llm-flow-link.h"

#include "ns3/address.h"
#include "ns3/node.h"

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace ns3::llm
{

/// The links from one host to another. Sizes are bytes of TCP payload in one segment.
struct FlowPath
{
    std::vector<FlowLink*> links;
    uint32_t headerBytes{0}; //!< IP and TCP
    uint32_t mtu{UINT32_MAX};
    uint32_t destination{0}; //!< Id of the node at the end

    /// The time across the idle path.
    int64_t GetLatency(uint32_t bytes) const;

    /// When a segment that enters link `hop` at `time` can be at the end, at the earliest.
    int64_t GetEarliestArrival(int64_t time, uint32_t bytes, std::size_t hop = 0) const;

    /// The time from one segment of a train to the next, on the slowest link.
    double GetSpacing(uint32_t bytes) const;

    /// See FlowLink::Check.
    void Check(int64_t now) const;
};

/// The paths of a connection, there and back.
struct FlowRoute
{
    FlowPath out;
    FlowPath back;
};

/// Follows the nodes' own routing tables, and keeps one FlowLink for each wire that it meets.
class FlowRouteFinder
{
  public:
    /// @param remote an IPv4 or IPv6 socket address
    /// @return null if there is no route; throws LlmError if there is one that cannot be modelled
    std::shared_ptr<const FlowRoute> Find(Ptr<Node> node, const Address& remote);

    /// The link that the device sends on; null if no path has crossed it.
    const FlowLink* FindLink(Ptr<NetDevice> sender) const;

  private:
    template <typename Ip>
    std::shared_ptr<const FlowRoute> FindBothWays(Ptr<Node> node, typename Ip::Address remote);

    /// @param source set to the address that the first node sends from
    /// @return the node at the end, or null
    template <typename Ip>
    Ptr<Node> Walk(Ptr<Node> node,
                   typename Ip::Address destination,
                   typename Ip::Address& source,
                   FlowPath& path);

    FlowLink& GetLink(Ptr<NetDevice> sender);

    /// By sending device, or by channel if the medium is shared.
    std::unordered_map<const Object*, FlowLink> m_links;
};

} // namespace ns3::llm

#endif // LLM_FLOW_PATH_H
