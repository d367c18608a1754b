// SPDX-License-Identifier: GPL-2.0-only

#include "../datagram/llm-datagram-transport.h"
#include "llm-udp-connection.h"

#include "ns3/nstime.h"
#include "ns3/uinteger.h"

#include <cstdint>
#include <memory>

namespace ns3
{

/// Messages over UDP. Each packet of tokens repeats the unacknowledged tokens before it, so that a
/// loss holds back nothing that arrives later.
class LlmUdpTransport : public llm::DatagramTransport
{
  public:
    static TypeId GetTypeId();

    LlmUdpTransport()
        : DatagramTransport(llm::UDP_FORMAT)
    {
    }

    Ptr<LlmConnection> Connect(const Address& remote) override;

  private:
    void Accept(const std::shared_ptr<llm::DatagramPort>& port,
                const llm::DatagramPort::Key& key,
                const Packet& packet) override;

    Time m_peerTimeout;
    uint32_t m_repeatBytes{0};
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

Ptr<LlmConnection>
LlmUdpTransport::Connect(const Address& remote)
{
    const auto connection =
        ns3::Create<llm::UdpConnection>(llm::DatagramPort::Dial(m_node, remote),
                                        llm::DatagramPort::MakeKey(llm::UDP_FORMAT, remote),
                                        llm::UdpSettings{m_peerTimeout, m_repeatBytes});
    connection->Connect();
    return connection;
}

void
LlmUdpTransport::Accept(const std::shared_ptr<llm::DatagramPort>& port,
                        const llm::DatagramPort::Key& key,
                        const Packet& packet)
{
    const auto connection =
        ns3::Create<llm::UdpConnection>(port, key, llm::UdpSettings{m_peerTimeout, m_repeatBytes});
    connection->Accept();
    connection->Receive(packet);
    if (connection->IsOpen())
    {
        GetAcceptCallback(port)(connection);
    }
}

} // namespace ns3
