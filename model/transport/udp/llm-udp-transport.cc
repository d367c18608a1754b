// SPDX-License-Identifier: GPL-2.0-only

#include "../datagram/llm-datagram-transport.h"
#include "llm-udp-connection.h"

#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/nstime.h"
#include "ns3/uinteger.h"

#include <cstdint>
#include <map>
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

    llm::UdpSettings GetSettings(const Address& peer);

    Time m_peerTimeout;
    uint32_t m_repeatBytes{0};

    /// By host. A connection that opens behind a queue would take that for the path's own delay.
    std::map<Address, std::shared_ptr<Time>> m_leastRoundTrips;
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

llm::UdpSettings
LlmUdpTransport::GetSettings(const Address& peer)
{
    const Address host = InetSocketAddress::IsMatchingType(peer)
                             ? Address(InetSocketAddress::ConvertFrom(peer).GetIpv4())
                             : Address(Inet6SocketAddress::ConvertFrom(peer).GetIpv6());
    const auto known =
        m_leastRoundTrips.try_emplace(host, std::make_shared<Time>(Time::Max())).first;
    return {m_peerTimeout, m_repeatBytes, known->second};
}

Ptr<LlmConnection>
LlmUdpTransport::Connect(const Address& remote)
{
    const auto port = llm::DatagramPort::Dial(m_node, remote); // Checks the address
    const auto connection =
        ns3::Create<llm::UdpConnection>(port,
                                        llm::DatagramPort::MakeKey(llm::UDP_FORMAT, remote),
                                        GetSettings(remote));
    connection->Connect();
    return connection;
}

void
LlmUdpTransport::Accept(const std::shared_ptr<llm::DatagramPort>& port,
                        const llm::DatagramPort::Key& key,
                        const Packet& packet)
{
    const auto connection = ns3::Create<llm::UdpConnection>(port, key, GetSettings(key.peer));
    connection->Accept();
    connection->Receive(packet);
    if (connection->IsOpen())
    {
        GetAcceptCallback(port)(connection);
    }
}

} // namespace ns3
