// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_PACKET_CONNECTION_H
#define LLM_PACKET_CONNECTION_H

#include "llm-transport.h"
#include "llm-wire.h"

#include "ns3/socket.h"

#include <cstdint>
#include <string>

// What the transports that send packets have in common.
namespace ns3::llm
{

/// A connection that takes its messages from a stream of bytes.
class PacketConnection : public Connection
{
  public:
    bool IsOpen() const override
    {
        return m_state == State::OPEN;
    }

  protected:
    enum class State : uint8_t
    {
        OPENING,
        OPEN,
        CLOSED,
    };

    /// Tells the listener that the handshake is done, if it was not.
    void ReportOpen();

    /// Gives the listener the messages that these bytes complete, for as long as it keeps the
    /// connection open. Returns false if they are malformed. The caller holds a reference.
    bool Deliver(ByteCursor input);

    /// Closes, and tells the listener unless it closed the connection itself.
    void ReportClosed(const std::string& reason);

    /// Sees each message before the listener does.
    virtual void OnDelivery(const Message& message)
    {
    }

    State m_state{State::OPENING};

  private:
    MessageReader m_reader;
};

/// A socket of the node, from a TcpSocketFactory or UdpSocketFactory, for that address.
/// Throws LlmError if the address is not an IP socket address, or the node lacks a protocol.
Ptr<Socket> CreateSocketFor(const Address& remote, Ptr<Node> node, TypeId factory);

/// A socket bound to the port on all IPv4 or all IPv6 addresses; null if the node lacks a protocol.
/// Throws LlmError if the port is taken.
Ptr<Socket> BindPort(uint16_t port, bool ipv6, Ptr<Node> node, TypeId factory);

} // namespace ns3::llm

#endif // LLM_PACKET_CONNECTION_H
