// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_UDP_PORT_H
#define LLM_UDP_PORT_H

#include "../llm-message.h"
#include "llm-udp-connection.h"

#include "ns3/llm-transport.h"
#include "ns3/socket.h"

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

namespace ns3::llm
{

/// A UDP socket, and the connections that share it. It closes with the last reference.
class UdpPort : public std::enable_shared_from_this<UdpPort>
{
  public:
    UdpPort(Ptr<Socket> socket, const UdpSettings& settings);
    ~UdpPort();
    UdpPort(const UdpPort&) = delete;
    UdpPort& operator=(const UdpPort&) = delete;

    /// With an empty callback, new connections are refused.
    void SetAcceptCallback(LlmTransport::AcceptCallback accept);

    /// Opens the one connection of a port that does not listen.
    Ptr<LlmConnection> Connect(const Address& remote);

    void Add(const Address& peer, uint32_t id, UdpConnection* connection);
    void Remove(const Address& peer, uint32_t id);

    /// Returns false if there is no route.
    bool Send(const Datagram& datagram, const Address& peer);

    void SendReset(const Address& peer, uint32_t id);

  private:
    void OnReadable(Ptr<Socket> socket);
    void Dispatch(Datagram& datagram, const Address& peer);

    template <typename Ip>
    void OnIcmp(Ip source, uint8_t ttl, uint8_t type, uint8_t code, uint32_t info);

    Ptr<Socket> m_socket;
    UdpSettings m_settings;
    LlmTransport::AcceptCallback m_accept;
    bool m_connected{false}; //!< Whether Connect made it
    std::map<std::pair<uint32_t, Address>, UdpConnection*> m_connections;
};

} // namespace ns3::llm

#endif // LLM_UDP_PORT_H
