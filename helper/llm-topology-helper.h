// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TOPOLOGY_HELPER_H
#define LLM_TOPOLOGY_HELPER_H

#include "ns3/error-model.h"
#include "ns3/net-device-container.h"
#include "ns3/node-container.h"
#include "ns3/nstime.h"
#include "ns3/object.h"
#include "ns3/queue-size.h"

#include <cstdint>
#include <string>
#include <vector>

namespace ns3
{

namespace llm
{
class LinkBuilder;
}

/**
 * @ingroup llm-serving
 * Builds clients on access links, a shared bottleneck, and a server or a cluster behind it.
 *
 * @verbatim
   client --+                                                      +-- server
   client --+-- gateway ==bottleneck== server, or router -- switch +-- server
   client --+                                                      +-- server
   @endverbatim
 *
 * Make it with CreateObject, set its attributes, and call Build once.
 */
class LlmTopologyHelper : public Object
{
  public:
    /// @return the object TypeId
    static TypeId GetTypeId();

    /**
     * Makes the nodes and joins them. Settings left empty take the values that were used.
     * Throws LlmError on a bad setting.
     * @param clients how many client nodes
     * @param servers how many server nodes; more than one brings a router node and a fabric
     */
    void Build(uint32_t clients, uint32_t servers = 1);

    /**
     * Joins nodes that the script made. A node that has an IP stack keeps it. The nodes in between
     * get the first server's system id, so a distributed run divides at the access links.
     * @param clients the client nodes
     * @param servers the server nodes
     */
    void Build(const NodeContainer& clients, const NodeContainer& servers);

    /// @return the nodes for clients
    const NodeContainer& GetClientNodes() const;

    /// @return the nodes for servers
    const NodeContainer& GetServerNodes() const;

    /// @return the node for an LlmRouter; null with one server
    Ptr<Node> GetRouterNode() const;

    /**
     * @param host a client, server or router node
     * @return its access or fabric link, or for a lone server the bottleneck; its own device first
     */
    NetDeviceContainer GetLink(Ptr<Node> host) const;

    /// @return the bottleneck's devices, the one on the servers' side first
    NetDeviceContainer GetBottleneck() const;

    /**
     * Makes a link lose every packet, both ways, for a time. Unlike Ipv4::SetDown it keeps the
     * routes.
     * @param link as given by GetLink or GetBottleneck
     * @param start when the link goes down, on the simulator's clock
     * @param duration how long it stays down
     */
    static void AddOutage(const NetDeviceContainer& link, Time start, Time duration);

    /**
     * Captures the bottleneck in PREFIX-bottleneck.pcap, and in a cluster each server's link in
     * PREFIX-server-N.pcap. Throws LlmError if a file cannot be opened. If one is cut, as by a full
     * disk, Simulator::Run or Simulator::Destroy throws it.
     * @param prefix the start of the files' paths
     */
    void EnablePcap(const std::string& prefix) const;

    /**
     * Fixes the random streams of the losses and of the IP stacks.
     * @param stream the first stream to use
     * @return how many streams were used
     */
    int64_t AssignStreams(int64_t stream) const;

  protected:
    void DoDispose() override;

  private:
    /// Checks the Network attribute, and fills in the settings that follow from it.
    void ResolveSettings();

    /**
     * Joins the clients to a gateway.
     * @param builder makes nodes and links
     * @return the gateway
     */
    Ptr<Node> BuildAccess(llm::LinkBuilder& builder);

    /**
     * Joins the servers, or their router, to the gateway.
     * @param builder makes nodes and links
     * @param gateway the clients' end of the bottleneck
     */
    void BuildServerSide(llm::LinkBuilder& builder, Ptr<Node> gateway);

    std::string m_network;        //!< none, lan or wan
    std::string m_linkDelay;      //!< List of delays from client to server
    std::string m_linkRate;       //!< List of access rates
    std::string m_bottleneckRate; //!< Rate of the shared link
    std::string m_queueDisc;      //!< Discipline at the bottleneck
    QueueSize m_queueSize;        //!< Of the access links and the bottleneck
    double m_lossRate{0};         //!< On the access links
    std::string m_fabricRate;     //!< Rate of a host's fabric link
    Time m_fabricDelay;           //!< Between two hosts of the fabric
    bool m_ipv6{false};           //!< IPv6 in place of IPv4

    NodeContainer m_clients;         //!< Client nodes
    NodeContainer m_servers;         //!< Server nodes
    Ptr<Node> m_router;              //!< Router node, if any
    NodeContainer m_allNodes;        //!< Every node with an IP stack
    NetDeviceContainer m_hostLinks;  //!< Two devices for each host, its own first
    NetDeviceContainer m_bottleneck; //!< Servers' side first

    std::vector<Ptr<RateErrorModel>> m_losses; //!< Of the access links
};

} // namespace ns3

#endif // LLM_TOPOLOGY_HELPER_H
