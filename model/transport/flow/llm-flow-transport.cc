// SPDX-License-Identifier: GPL-2.0-only

#include "../llm-message.h"
#include "../llm-sockets.h"
#include "llm-flow-connection.h"
#include "llm-flow-network.h"

#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/llm-error.h"
#include "ns3/llm-transport.h"

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace ns3
{

/// Carries messages as TCP would on the simulated topology, without packets.
class LlmFlowTransport : public LlmTransport
{
  public:
    static TypeId GetTypeId();

    void Listen(uint16_t port, AcceptCallback accept) override;
    void StopListening() override;
    Ptr<LlmConnection> Connect(const Address& remote) override;

  protected:
    void DoDispose() override;

  private:
    /// What is known of the way to an address.
    struct Remote
    {
        std::shared_ptr<const llm::FlowDestination> destination; //!< Of the last connection
        uint16_t* lastPort{nullptr};
        bool dependsOnPorts{false};
    };

    /// @return null if there is no route
    std::shared_ptr<const llm::FlowDestination> FindDestination(const Address& remote);

    std::shared_ptr<llm::FlowNetwork> m_network;
    std::vector<std::pair<uint32_t, uint16_t>> m_ports;
    std::map<Address, Remote> m_remotes;
};

NS_OBJECT_ENSURE_REGISTERED(LlmFlowTransport);

TypeId
LlmFlowTransport::GetTypeId()
{
    static TypeId tid = TypeId("ns3::LlmFlowTransport")
                            .SetParent<LlmTransport>()
                            .SetGroupName("LlmServing")
                            .AddConstructor<LlmFlowTransport>();
    return tid;
}

void
LlmFlowTransport::DoDispose()
{
    StopListening();
    m_remotes.clear();
    m_network = nullptr;
    LlmTransport::DoDispose();
}

void
LlmFlowTransport::Listen(uint16_t port, AcceptCallback accept)
{
    m_network = llm::FlowNetwork::Get();
    const std::pair key{m_node->GetId(), port};
    if (!m_network->ports.try_emplace(key, std::move(accept)).second)
    {
        llm::RefuseTakenPort(port, *m_node);
    }
    m_ports.push_back(key);
}

void
LlmFlowTransport::StopListening()
{
    for (const auto& key : std::exchange(m_ports, {}))
    {
        m_network->ports.erase(key);
    }
}

Ptr<LlmConnection>
LlmFlowTransport::Connect(const Address& remote)
{
    return llm::ConnectFlow(FindDestination(remote));
}

std::shared_ptr<const llm::FlowDestination>
LlmFlowTransport::FindDestination(const Address& remote)
{
    auto& known = m_remotes[remote];
    if (known.destination && !known.dependsOnPorts)
    {
        llm::FlowRouteFinder::TakePort(*known.lastPort);
        return known.destination;
    }
    const bool ipv4 = InetSocketAddress::IsMatchingType(remote);
    if (!ipv4 && !Inet6SocketAddress::IsMatchingType(remote))
    {
        throw LlmError("the flow transport needs an IPv4 or IPv6 address with a port");
    }
    auto network = llm::FlowNetwork::Get();
    known.lastPort = &network->routes.GetLastPort(*m_node, !ipv4);
    const auto [route, dependsOnPorts] =
        network->routes.Find(m_node, llm::FlowRouteFinder::TakePort(*known.lastPort), remote);
    if (!route)
    {
        return nullptr;
    }
    auto settings = network->GetSettings(!ipv4);
    const uint32_t mtu = std::min(route->out.mtu, route->back.mtu);
    settings.segmentSize = settings.GetSegmentSize(mtu);
    settings.followsMtu = false;
    if (settings.segmentSize + route->out.headerBytes > mtu)
    {
        llm::RefuseFlow("a path whose MTU is too small for TCP's segments");
    }
    const uint16_t port = ipv4 ? InetSocketAddress::ConvertFrom(remote).GetPort()
                               : Inet6SocketAddress::ConvertFrom(remote).GetPort();
    known.dependsOnPorts = dependsOnPorts;
    known.destination = std::make_shared<llm::FlowDestination>(
        llm::FlowDestination{std::move(network), route, settings, port});
    return known.destination;
}

} // namespace ns3
