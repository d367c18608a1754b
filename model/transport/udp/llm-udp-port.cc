// SPDX-License-Identifier: GPL-2.0-only

#include "llm-udp-port.h"

#include "ns3/icmpv4.h"
#include "ns3/icmpv6-header.h"
#include "ns3/simulator.h"

#include <type_traits>

namespace ns3::llm
{

UdpPort::UdpPort(Ptr<Socket> socket, const UdpSettings& settings)
    : m_socket(socket),
      m_settings(settings)
{
    m_socket->SetRecvCallback(MakeCallback(&UdpPort::OnReadable, this));
}

UdpPort::~UdpPort()
{
    m_socket->SetRecvCallback(MakeNullCallback<void, Ptr<Socket>>());

    m_socket->Close();
}

void
UdpPort::SetAcceptCallback(LlmTransport::AcceptCallback accept)
{
    m_accept = std::move(accept);
}

Ptr<LlmConnection>
UdpPort::Connect(const Address& remote)
{
    m_connected = true;
    m_socket->SetAttribute("IcmpCallback",
                           CallbackValue(MakeCallback(&UdpPort::OnIcmp<Ipv4Address>, this)));
    m_socket->SetAttribute("IcmpCallback6",
                           CallbackValue(MakeCallback(&UdpPort::OnIcmp<Ipv6Address>, this)));
    // The time tells it from earlier connections that had the same port.
    const auto id = static_cast<uint32_t>(Simulator::Now().GetTimeStep());
    const auto connection = Create<UdpConnection>(shared_from_this(), remote, id, m_settings);
    connection->Connect();
    return connection;
}

void
UdpPort::Add(const Address& peer, uint32_t id, UdpConnection* connection)
{
    m_connections[{id, peer}] = connection;
}

void
UdpPort::Remove(const Address& peer, uint32_t id)
{
    m_connections.erase({id, peer});
}

bool
UdpPort::Send(const Datagram& datagram, const Address& peer)
{
    return m_socket->SendTo(datagram.ToPacket(), 0, peer) >= 0;
}

void
UdpPort::SendReset(const Address& peer, uint32_t id)
{
    Datagram datagram;
    datagram.connection = id;
    datagram.reset = true;
    Send(datagram, peer);
}

void
UdpPort::OnReadable(Ptr<Socket> socket)
{
    const auto self = shared_from_this();
    Address peer;
    while (const auto packet = socket->RecvFrom(peer))
    {
        if (auto datagram = Datagram::Parse(*packet))
        {
            Dispatch(*datagram, peer);
        }
    }
}

void
UdpPort::Dispatch(Datagram& datagram, const Address& peer)
{
    // A server with several addresses may answer from another than the one that was called.
    const auto found =
        m_connected ? m_connections.begin() : m_connections.find({datagram.connection, peer});
    if (found != m_connections.end() && found->first.first == datagram.connection)
    {
        found->second->Receive(datagram);
    }
    else if (m_accept && !datagram.pieces.empty() &&
             datagram.pieces.front().kind == Piece::Kind::OPEN)
    {
        const auto connection =
            Create<UdpConnection>(shared_from_this(), peer, datagram.connection, m_settings);
        connection->Accept();
        connection->Receive(datagram);
        if (const auto accept = m_accept; connection->IsOpen())
        {
            accept(connection);
        }
    }
    else if (!datagram.reset)
    {
        SendReset(peer, datagram.connection);
    }
}

template <typename Ip>
void
UdpPort::OnIcmp(Ip source, uint8_t ttl, uint8_t type, uint8_t code, uint32_t info)
{
    const bool portClosed = std::is_same_v<Ip, Ipv4Address>
                                ? type == Icmpv4Header::ICMPV4_DEST_UNREACH &&
                                      code == Icmpv4DestinationUnreachable::ICMPV4_PORT_UNREACHABLE
                                : type == Icmpv6Header::ICMPV6_ERROR_DESTINATION_UNREACHABLE &&
                                      code == Icmpv6Header::ICMPV6_PORT_UNREACHABLE;
    if (portClosed && !m_connections.empty())
    {
        Simulator::ScheduleNow(&UdpConnection::Refuse,
                               Ptr<UdpConnection>(m_connections.begin()->second));
    }
}

} // namespace ns3::llm
