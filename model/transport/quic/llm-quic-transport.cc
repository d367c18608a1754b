// SPDX-License-Identifier: GPL-2.0-only

#include "../datagram/llm-datagram-transport.h"
#include "llm-quic-connection.h"

#include "ns3/boolean.h"
#include "ns3/uinteger.h"

#include <map>
#include <set>
#include <utility>

namespace ns3
{

/// Messages over QUIC. What an application takes for a connection is a stream, and all streams to
/// one address share a connection.
class LlmQuicTransport : public llm::DatagramTransport, private llm::QuicConnection::Owner
{
  public:
    static TypeId GetTypeId();

    LlmQuicTransport()
        : DatagramTransport(llm::QUIC_FORMAT)
    {
    }

    Ptr<LlmConnection> Connect(const Address& remote) override;
    void StopListening() override;

    bool IsSelfContained() const override
    {
        return true;
    }

  protected:
    void DoDispose() override;

  private:
    using Connections = std::map<llm::DatagramPort::Key, Ptr<llm::QuicConnection>>;

    void Accept(const std::shared_ptr<llm::DatagramPort>& port,
                const llm::DatagramPort::Key& key,
                const Packet& packet) override;
    AcceptCallback FindListener(const std::shared_ptr<llm::DatagramPort>& port) const override;
    void OnEnded(llm::QuicConnection& connection) override;

    Ptr<llm::QuicConnection> MakeConnection(std::shared_ptr<llm::DatagramPort> port,
                                            const llm::DatagramPort::Key& key,
                                            llm::QuicHandshake handshake);

    Time m_peerTimeout;
    Time m_idleTimeout;
    uint32_t m_datagramBytes{0};
    uint32_t m_maxWindow{0};
    uint32_t m_certificateBytes{0};
    bool m_resumption{true};
    bool m_zeroRtt{false};

    std::map<Address, Ptr<llm::QuicConnection>> m_dialled;
    Connections m_accepted;
    std::set<Address> m_tickets; //!< The servers that have given one
};

NS_OBJECT_ENSURE_REGISTERED(LlmQuicTransport);

TypeId
LlmQuicTransport::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmQuicTransport")
            .SetParent<LlmTransport>()
            .SetGroupName("LlmServing")
            .AddConstructor<LlmQuicTransport>()
            .AddAttribute("PeerTimeout",
                          "A connection fails, with all its streams, when the peer owes an answer "
                          "and is silent for this long.",
                          TimeValue(Seconds(60)),
                          MakeTimeAccessor(&LlmQuicTransport::m_peerTimeout),
                          MakeTimeChecker(MilliSeconds(1)))
            .AddAttribute("IdleTimeout",
                          "How long a connection stays open after its last stream was cancelled, "
                          "or closed by the server.",
                          TimeValue(Seconds(30)),
                          MakeTimeAccessor(&LlmQuicTransport::m_idleTimeout),
                          MakeTimeChecker(Time(0)))
            .AddAttribute("DatagramBytes",
                          "The largest UDP payload. The default fills a 1500-byte IPv6 packet; a "
                          "stack that does not probe the path uses 1200.",
                          UintegerValue(1452),
                          MakeUintegerAccessor(&LlmQuicTransport::m_datagramBytes),
                          MakeUintegerChecker<uint32_t>(llm::QUIC_LEAST_DATAGRAM_BYTES, 16000))
            .AddAttribute(
                "MaxWindow",
                "The most bytes that a connection has in flight. It stands for flow control.",
                UintegerValue(4 << 20),
                MakeUintegerAccessor(&LlmQuicTransport::m_maxWindow),
                MakeUintegerChecker<uint32_t>(32000))
            .AddAttribute("CertificateBytes",
                          "The size of a server's certificate chain. Above about 3100, the "
                          "three-times limit adds a round trip to a full handshake.",
                          UintegerValue(2500),
                          MakeUintegerAccessor(&LlmQuicTransport::m_certificateBytes),
                          MakeUintegerChecker<uint32_t>(0, 1 << 20))
            .AddAttribute("Resumption",
                          "Whether a client uses the ticket of an earlier connection to the same "
                          "address, which spares the certificate.",
                          BooleanValue(true),
                          MakeBooleanAccessor(&LlmQuicTransport::m_resumption),
                          MakeBooleanChecker())
            .AddAttribute("ZeroRtt",
                          "Whether a client that resumes sends requests with its first flight. "
                          "Those can be replayed, so a real POST seldom does.",
                          BooleanValue(false),
                          MakeBooleanAccessor(&LlmQuicTransport::m_zeroRtt),
                          MakeBooleanChecker());
    return tid;
}

Ptr<llm::QuicConnection>
LlmQuicTransport::MakeConnection(std::shared_ptr<llm::DatagramPort> port,
                                 const llm::DatagramPort::Key& key,
                                 llm::QuicHandshake handshake)
{
    Owner& owner = *this;
    return ns3::Create<llm::QuicConnection>(
        owner,
        std::move(port),
        key,
        std::move(handshake),
        llm::QuicSettings{m_peerTimeout, m_idleTimeout, m_datagramBytes, m_maxWindow});
}

Ptr<LlmConnection>
LlmQuicTransport::Connect(const Address& remote)
{
    if (m_dialled.count(remote) == 0)
    {
        using Start = llm::QuicHandshake::Start;
        const bool resumes = m_resumption && m_tickets.count(remote) > 0;
        const auto start = !resumes ? Start::FULL : m_zeroRtt ? Start::ZERO_RTT : Start::RESUMED;
        m_dialled.emplace(remote,
                          MakeConnection(llm::DatagramPort::Dial(m_node, remote),
                                         llm::DatagramPort::MakeKey(llm::QUIC_FORMAT, remote),
                                         llm::QuicHandshake::ForClient(start)));
    }
    return m_dialled.at(remote)->OpenStream();
}

void
LlmQuicTransport::Accept(const std::shared_ptr<llm::DatagramPort>& port,
                         const llm::DatagramPort::Key& key,
                         const Packet& packet)
{
    const auto connection =
        MakeConnection(port, key, llm::QuicHandshake::ForServer(m_certificateBytes));
    m_accepted.emplace(key, connection);
    connection->Receive(packet);
}

LlmTransport::AcceptCallback
LlmQuicTransport::FindListener(const std::shared_ptr<llm::DatagramPort>& port) const
{
    return GetAcceptCallback(port);
}

void
LlmQuicTransport::OnEnded(llm::QuicConnection& connection)
{
    const auto& key = connection.GetKey();
    if (!connection.GetHandshake().IsClient())
    {
        m_accepted.erase(key);
        return;
    }
    if (connection.GetHandshake().HasTicket())
    {
        m_tickets.insert(key.peer);
    }
    m_dialled.erase(key.peer);
}

void
LlmQuicTransport::StopListening()
{
    DatagramTransport::StopListening();
    for (const auto& [key, connection] : Connections(m_accepted))
    {
        connection->CloseIfDone();
    }
}

void
LlmQuicTransport::DoDispose()
{
    while (!m_dialled.empty())
    {
        m_dialled.begin()->second->Abandon();
    }
    while (!m_accepted.empty())
    {
        m_accepted.begin()->second->Abandon();
    }
    DatagramTransport::DoDispose();
}

} // namespace ns3
