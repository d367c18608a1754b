// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TRANSPORT_H
#define LLM_TRANSPORT_H

#include "llm-message.h"

#include "ns3/address.h"
#include "ns3/node.h"
#include "ns3/object.h"
#include "ns3/simple-ref-count.h"

#include <functional>
#include <string>

namespace ns3
{

namespace llm
{

/// Throws the LlmError for a port on which somebody listens already.
[[noreturn]] void RefuseTakenPort(uint16_t port, const Node& node);

/// One end of a reliable, ordered exchange of messages.
///
/// A listener may call Send or Close, and drop its last reference, from inside any callback.
/// Only the direct transport calls listeners from inside Send or Close.
class Connection : public SimpleRefCount<Connection>
{
  public:
    class Listener
    {
      public:
        virtual ~Listener() = default;

        /// The handshake is done. Only the end that connected hears this, and only if IsOpen was
        /// false when Connect returned.
        virtual void OnOpen()
        {
        }

        virtual void OnMessage(Message& message) = 0;

        /// The peer closed, or the connection failed or never opened. It is the last call.
        virtual void OnClosed(const std::string& reason) = 0;
    };

    virtual ~Connection() = default;

    void SetListener(Listener* listener)
    {
        m_listener = listener;
    }

    virtual bool IsOpen() const = 0;

    /// Call it only while open; once closed, it does nothing.
    virtual void Send(Message message) = 0;

    /// Tells the peer. What has not left may be lost. The listener hears no more.
    virtual void Close() = 0;

    /// Lets go of everything, with no packet and no event. For DoDispose, and a host that vanishes.
    virtual void Abandon() = 0;

    /// Whether TokensMessage::later can be carried.
    virtual bool CarriesLaterTokens() const
    {
        return false;
    }

  protected:
    Listener* m_listener{nullptr};
};

} // namespace llm

/// Carries messages between applications. Each application makes its own transport objects.
class LlmTransport : public Object
{
  public:
    using AcceptCallback = std::function<void(Ptr<llm::Connection>)>;

    static TypeId GetTypeId();

    /// @param type a subclass
    static Ptr<LlmTransport> Create(TypeId type, Ptr<Node> node);

    /// Accepts connections to the port on all of the node's addresses, IPv4 and IPv6. Does nothing
    /// on a node without the protocols that it needs. Throws LlmError if the port is taken.
    /// The callback sets the listener of the connection, which is open.
    virtual void Listen(uint16_t port, AcceptCallback accept) = 0;

    /// Closes the port. Accepted connections stay, and Listen may follow.
    virtual void StopListening() = 0;

    /// Never null. A failure (no route, a closed port) reaches the listener in a later event.
    /// Throws LlmError if this transport can never serve that address from this node.
    virtual Ptr<llm::Connection> Connect(const Address& remote) = 0;

  protected:
    void DoDispose() override;

    Ptr<Node> m_node;
};

} // namespace ns3

#endif // LLM_TRANSPORT_H
