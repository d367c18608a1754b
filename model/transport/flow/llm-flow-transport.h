// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_TRANSPORT_H
#define LLM_FLOW_TRANSPORT_H

#include "../llm-transport.h"

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

namespace ns3
{

namespace llm
{
class FlowNetwork;
struct FlowDestination;
} // namespace llm

/// Carries messages as TCP would on the simulated topology, without packets.
class LlmFlowTransport : public LlmTransport
{
  public:
    static TypeId GetTypeId();

    void Listen(uint16_t port, AcceptCallback accept) override;
    void StopListening() override;
    Ptr<llm::Connection> Connect(const Address& remote) override;

  protected:
    void DoDispose() override;

  private:
    /// @return null if there is no route
    std::shared_ptr<const llm::FlowDestination> FindDestination(const Address& remote);

    std::shared_ptr<llm::FlowNetwork> m_network;
    std::vector<std::pair<uint32_t, uint16_t>> m_ports;
    std::map<Address, std::shared_ptr<const llm::FlowDestination>> m_destinations;
};

} // namespace ns3

#endif // LLM_FLOW_TRANSPORT_H
