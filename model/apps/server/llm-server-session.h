// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SERVER_SESSION_H
#define LLM_SERVER_SESSION_H

#include "../../common/llm-pool.h"
#include "../llm-connection-pool.h"

#include "ns3/llm-job.h"

#include <memory>

namespace ns3::llm
{

class ServerCore;

/// One accepted connection of a server, and the request that is open on it.
class ServerSession final : public LlmConnection::Listener,
                            public LlmJobSink,
                            public SimpleRefCount<ServerSession>,
                            public Pooled<ServerSession>
{
  public:
    ServerSession(ServerCore& core, Ptr<LlmConnection> connection, TypeId transport);
    ~ServerSession() override;

    void Send(Message message);

    /// Closes the connection, and cancels its request.
    void Close(const std::string& reason);

    PooledList<Ptr<ServerSession>>::iterator position;

  private:
    /// Fetches the KV cache that the job awaits.
    class Fetch final : public Call
    {
      public:
        explicit Fetch(ServerSession& session)
            : m_session(session)
        {
        }

      private:
        void OnReply(Message& message) override;
        void OnLost(const std::string& reason) override;

        ServerSession& m_session;
    };

    void OnMessage(Message& message) override;
    void OnClosed(const std::string& reason) override;
    void OnTokens(LlmJob& job, uint32_t count) override;
    void OnHoldingKv(LlmJob& job) override;
    void OnAwaitingKv(LlmJob& job) override;
    void OnEnd(LlmJob& job) override;

    void Serve(RequestMessage& message);
    void AnswerKv(const KvMessage& message);
    void StartHoldTimer();
    void Fail(LlmReason code, const std::string& reason);

    /// The next `count` tokens of the reply; with none, a message the size of one.
    Message MakeChunk(uint32_t count);

    ServerCore& m_core;
    Ptr<LlmConnection> m_connection; //!< Null once closed
    TypeId m_transport;

    LlmJob* m_job{nullptr};
    bool m_serving{false}; //!< True from before Submit has returned the job
    bool m_stream{true};
    bool m_prefillOnly{false};
    bool m_firstTokenFromPrefill{false};
    uint32_t m_router{0};
    uint32_t m_sent{0}; //!< Tokens of the reply that are on their way
    Address m_prefillServer;
    Fetch m_fetch{*this};
    EventId m_holdTimer;
};

} // namespace ns3::llm

#endif // LLM_SERVER_SESSION_H
