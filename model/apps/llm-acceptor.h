// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ACCEPTOR_H
#define LLM_ACCEPTOR_H

#include "ns3/llm-transport.h"

#include <functional>
#include <list>

namespace ns3
{
class LlmTls;
}

namespace ns3::llm
{

class Http2Session;

/// How requests travel on one hop.
struct Protocol
{
    TypeId transport;
    bool http2{false};

    bool operator==(const Protocol& other) const
    {
        return transport == other.transport && http2 == other.http2;
    }
};

/// Learns from its first messages whether an accepted connection speaks TLS and HTTP/2, and hands
/// the application what lies on top: the connection, or each of its streams.
class Acceptor
{
  public:
    /// Returns the listener that it has given the connection.
    using Callback = std::function<LlmConnection::Listener*(Ptr<LlmConnection>, Protocol)>;

    explicit Acceptor(Callback accept);
    ~Acceptor();
    Acceptor(const Acceptor&) = delete;
    Acceptor& operator=(const Acceptor&) = delete;

    void Add(Ptr<LlmConnection> connection, const LlmTransport& transport);

    /// Closes the connections that the application has not been given itself.
    void CloseAll();

  private:
    class Newcomer;

    Callback m_accept;
    Ptr<LlmTls> m_tls; //!< Made on first use
    std::list<Newcomer> m_newcomers;
    std::list<Ptr<Http2Session>> m_sessions;
};

} // namespace ns3::llm

#endif // LLM_ACCEPTOR_H
