// SPDX-License-Identifier: GPL-2.0-only

#include "llm-acceptor.h"

#include "../transport/web/llm-http2-session.h"
#include "../transport/web/llm-tls.h"

#include <utility>

namespace ns3::llm
{

/// A connection that has not yet said what it speaks.
class Acceptor::Newcomer final : public LlmConnection::Listener
{
  public:
    Newcomer(Acceptor& acceptor, Ptr<LlmConnection> connection, TypeId transport)
        : m_acceptor(acceptor),
          m_connection(connection),
          m_transport(transport)
    {
        m_connection->SetListener(this);
    }

    /// Destroys this object.
    Ptr<LlmConnection> Leave()
    {
        auto connection = m_connection;
        connection->SetListener(nullptr);
        m_acceptor.m_newcomers.erase(position);
        return connection;
    }

    void OnMessage(Message& message) override
    {
        auto& acceptor = m_acceptor;
        const TypeId transport = m_transport;
        if (std::holds_alternative<TlsFlightMessage>(message.body))
        {
            acceptor.m_tls = acceptor.m_tls ? acceptor.m_tls : CreateObject<LlmTls>();
            m_connection = acceptor.m_tls->Accept(m_connection);
            m_connection->SetListener(this);
        }
        else if (const auto* settings = std::get_if<Http2SettingsMessage>(&message.body))
        {
            const auto entry = acceptor.m_sessions.emplace(acceptor.m_sessions.end());
            *entry = Create<Http2Session>(
                Leave(),
                *settings,
                [&acceptor, transport](Ptr<LlmConnection> stream) {
                    acceptor.m_accept(stream, {transport, true});
                },
                [&acceptor, entry] { acceptor.m_sessions.erase(entry); });
        }
        else
        {
            acceptor.m_accept(Leave(), {transport, false})->OnMessage(message);
        }
    }

    void OnClosed(const std::string& /* reason */) override
    {
        Leave()->Close();
    }

    std::list<Newcomer>::iterator position;

  private:
    Acceptor& m_acceptor;
    Ptr<LlmConnection> m_connection;
    TypeId m_transport;
};

Acceptor::Acceptor(Callback accept)
    : m_accept(std::move(accept))
{
}

Acceptor::~Acceptor()
{
    while (!m_newcomers.empty())
    {
        m_newcomers.front().Leave()->Abandon();
    }
}

void
Acceptor::Add(Ptr<LlmConnection> connection, const LlmTransport& transport)
{
    const TypeId type = transport.GetInstanceTypeId();
    if (transport.IsSelfContained())
    {
        m_accept(connection, {type, false});
        return;
    }
    const auto position = m_newcomers.emplace(m_newcomers.end(), *this, connection, type);
    position->position = position;
}

void
Acceptor::CloseAll()
{
    while (!m_newcomers.empty())
    {
        m_newcomers.front().Leave()->Close();
    }
    for (const auto& session : std::exchange(m_sessions, {}))
    {
        session->Close();
    }
}

} // namespace ns3::llm
