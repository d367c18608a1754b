// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_UDP_TRANSPORT_H
#define LLM_UDP_TRANSPORT_H

#include "../llm-transport.h"
#include "llm-udp-port.h"

#include "ns3/nstime.h"

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace ns3
{

/// Messages over UDP. Each packet of tokens repeats the unacknowledged tokens before it, so that a
/// loss holds back nothing that arrives later.
class LlmUdpTransport : public LlmTransport
{
  public:
    static TypeId GetTypeId();

    void Listen(uint16_t port, AcceptCallback accept) override;
    void StopListening() override;
    Ptr<llm::Connection> Connect(const Address& remote) override;

  protected:
    void DoDispose() override;

  private:
    std::shared_ptr<llm::UdpPort> MakePort(Ptr<Socket> socket) const;

    Time m_peerTimeout;
    uint32_t m_repeatBytes{0};
    std::vector<std::shared_ptr<llm::UdpPort>> m_listening;

    /// By number and IPv6. Accepted connections keep a port open from one Listen to the next.
    std::map<std::pair<uint16_t, bool>, std::weak_ptr<llm::UdpPort>> m_ports;
};

} // namespace ns3

#endif // LLM_UDP_TRANSPORT_H
