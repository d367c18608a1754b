// SPDX-License-Identifier: GPL-2.0-only

#include "../llm-message.h"
#include "llm-udp-port.h"

#include "ns3/llm-transport.h"
#include "ns3/nstime.h"
#include "ns3/udp-socket-factory.h"
#include "ns3/uinteger.h"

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
    Ptr<LlmConnection> Connect(const Address& remote) override;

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

NS_OBJECT_ENSURE_REGISTERED(LlmUdpTransport);

TypeId
LlmUdpTransport::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmUdpTransport")
            .SetParent<LlmTransport>()
            .SetGroupName("LlmServing")
            .AddConstructor<LlmUdpTransport>()
            .AddAttribute(
                "PeerTimeout",
                "A connection fails when the peer owes an answer and is silent for this long.",
                TimeValue(Seconds(60)),
                MakeTimeAccessor(&LlmUdpTransport::m_peerTimeout),
                MakeTimeChecker(MilliSeconds(1)))
            .AddAttribute("RepeatBytes",
                          "Bytes of text for each token that a packet repeats, on top of 30 for "
                          "each repeated chunk.",
                          UintegerValue(4),
                          MakeUintegerAccessor(&LlmUdpTransport::m_repeatBytes),
                          MakeUintegerChecker<uint32_t>());
    return tid;
}

void
LlmUdpTransport::Listen(uint16_t port, AcceptCallback accept)
{
    for (const bool ipv6 : {false, true})
    {
        auto& known = m_ports[{port, ipv6}];
        auto open = known.lock();
        if (!open)
        {
            const auto socket = llm::BindPort(port, ipv6, m_node, UdpSocketFactory::GetTypeId());
            if (!socket)
            {
                continue;
            }
            known = open = MakePort(socket);
        }
        open->SetAcceptCallback(accept);
        m_listening.push_back(open);
    }
}

void
LlmUdpTransport::StopListening()
{
    for (const auto& port : std::exchange(m_listening, {}))
    {
        port->SetAcceptCallback(nullptr);
    }
}

std::shared_ptr<llm::UdpPort>
LlmUdpTransport::MakePort(Ptr<Socket> socket) const
{
    return std::make_shared<llm::UdpPort>(socket, llm::UdpSettings{m_peerTimeout, m_repeatBytes});
}

Ptr<LlmConnection>
LlmUdpTransport::Connect(const Address& remote)
{
    const auto socket = llm::CreateSocketFor(remote, m_node, UdpSocketFactory::GetTypeId());
    return MakePort(socket)->Connect(remote);
}

void
LlmUdpTransport::DoDispose()
{
    StopListening();

    LlmTransport::DoDispose();
}

} // namespace ns3
