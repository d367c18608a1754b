// SPDX-License-Identifier: GPL-2.0-only

#include "llm-server-session.h"

#include "llm-server-core.h"

#include "ns3/simulator.h"

namespace ns3::llm
{

ServerSession::ServerSession(ServerCore& core, Ptr<Connection> connection, TypeId transport)
    : m_core(core),
      m_connection(connection),
      m_transport(transport)
{
    m_connection->SetListener(this);
}

ServerSession::~ServerSession()
{
    Disarm(m_holdTimer);
    if (m_connection)
    {
        m_connection->Abandon();
    }
}

void
ServerSession::Send(Message message)
{
    if (const auto connection = m_connection; connection && m_core.IsUp())
    {
        connection->Send(std::move(message));
    }
}

void
ServerSession::Close(const std::string& reason)
{
    const Ptr<ServerSession> self(this);
    if (const auto connection = std::exchange(m_connection, nullptr))
    {
        m_core.Forget(*this);
        Fail(reason);
        connection->Close();
    }
}

void
ServerSession::OnMessage(Message& message)
{
    const Ptr<ServerSession> self(this);
    auto& body = message.body;
    if (!m_core.IsUp() || m_serving)
    {
        Close("the client sent a message in mid-reply");
    }
    else if (auto* request = std::get_if<RequestMessage>(&body))
    {
        Serve(*request);
    }
    else if (std::holds_alternative<HelloMessage>(body))
    {
        Send(message);
    }
    else if (const auto* kv = std::get_if<KvMessage>(&body))
    {
        AnswerKv(*kv);
    }
    else if (const auto* subscription = std::get_if<SubscribeMessage>(&body))
    {
        m_core.GetReporter().Subscribe(*this, *subscription);
    }
    else
    {
        Close({});
    }
}

void
ServerSession::OnClosed(const std::string& /* reason */)
{
    Close("the client disconnected");
}

void
ServerSession::Serve(RequestMessage& message)
{
    using Stage = RequestMessage::Stage;
    const auto& request = *message.request;
    // A reply of one token that the prefill server gives leaves nothing to decode.
    const bool oneToken = std::min(request.outputTokens, request.GetMaxTokens()) == 1;
    const auto stage = message.firstTokenFromPrefill && oneToken ? Stage::WHOLE : message.stage;

    JobOrder order;
    order.sink = this;
    order.server = m_core.GetSettings().serverId;
    order.firstTokenFromPrefill = message.firstTokenFromPrefill && stage != Stage::WHOLE;
    if (stage == Stage::PREFILL)
    {
        order.role = JobOrder::Role::PREFILL;
    }
    else
    {
        order.role = stage == Stage::DECODE ? JobOrder::Role::DECODE : JobOrder::Role::WHOLE;
        const bool recorded =
            message.acceptsLaterTokens && m_core.GetSettings().streamInterval == 1;
        if (message.stream)
        {
            order.delivery = recorded ? JobOrder::Delivery::FIRST : JobOrder::Delivery::ALL;
        }
    }
    order.request = std::move(message.request);

    m_stream = message.stream;
    m_router = message.router;
    m_sent = stage == Stage::DECODE && order.firstTokenFromPrefill && m_stream ? 1 : 0;
    if (stage == Stage::DECODE)
    {
        m_prefillServer = message.prefillServer;
    }
    m_serving = true;
    m_core.GetReporter().Count(m_router, 1);
    // If it has ended already, the session may by now serve another.
    if (auto* job = m_core.GetLoop().Submit(std::move(order)))
    {
        m_job = job;
        if (!m_connection)
        {
            Fail("the client disconnected");
        }
    }
}

void
ServerSession::OnTokens(Job& job, uint32_t /* count */)
{
    const Ptr<ServerSession> self(this);
    const auto& settings = m_core.GetSettings();
    const uint32_t unsent = job.generated - m_sent;
    const bool first = m_sent == (job.firstTokenFromPrefill ? 1 : 0);
    if (!first && unsent < settings.streamInterval && !job.IsFinished())
    {
        return;
    }
    auto message = MakeChunk(unsent);
    auto& chunk = std::get<TokensMessage>(message.body);
    chunk.tokenBytes = settings.tokenBytes;
    if (first)
    {
        chunk.later = job.later;
        chunk.streamsAhead = m_core.GetLoop().GetYieldCount() - 1;
        m_sent = job.later ? job.target : m_sent;
    }
    Send(std::move(message));
}

void
ServerSession::OnPrefilled(Job& job)
{
    const Ptr<ServerSession> self(this);
    m_core.GetHeld()[job.request->uid] = this;
    StartHoldTimer();
    if (job.firstTokenFromPrefill && m_stream)
    {
        Send(MakeChunk(1));
    }
    if (!job.ended)
    {
        Send({PrefillDoneMessage{MakePooled<LlmServerOutcome>(job.outcome)},
              m_core.GetSettings().replyBytes});
    }
}

void
ServerSession::OnParked(Job& job)
{
    const Ptr<ServerSession> self(this);
    job.outcome.kvTransferStarted = Simulator::Now();
    m_fetch.Dial(m_core.GetKvPool(m_transport, m_prefillServer),
                 {KvMessage{KvMessage::Kind::FETCH, job.request->uid}, 0});
}

void
ServerSession::OnEnd(Job& job)
{
    const Ptr<ServerSession> self(this);
    m_job = nullptr;
    m_serving = false;
    const bool prefill = job.role == JobOrder::Role::PREFILL;
    if (prefill)
    {
        Simulator::Remove(m_holdTimer);
        m_core.GetHeld().erase(job.request->uid);
    }
    m_fetch.HangUp();
    m_core.GetReporter().Count(m_router, -1);
    m_core.TraceOutcome(*job.request, job.outcome);
    if (job.outcome.status == LlmStatus::UNFINISHED)
    {
        return;
    }
    const bool completed = job.outcome.status == LlmStatus::COMPLETED;
    auto message = MakeChunk(completed && !prefill ? job.target - m_sent : 0);
    std::get<TokensMessage>(message.body).outcome = MakePooled<LlmServerOutcome>(job.outcome);
    Send(std::move(message));
}

void
ServerSession::AnswerKv(const KvMessage& message)
{
    const auto found = m_core.GetHeld().find(message.uid);
    auto* holder = found == m_core.GetHeld().end() ? nullptr : found->second;
    if (message.kind == KvMessage::Kind::FETCH && holder)
    {
        holder->StartHoldTimer();
        Send({KvMessage{KvMessage::Kind::DATA, message.uid},
              holder->m_job->promptTokens * m_core.GetKvBytesPerToken()});
    }
    else if (message.kind == KvMessage::Kind::FETCH)
    {
        Send({KvMessage{KvMessage::Kind::MISSING, message.uid}, 0});
    }
    else if (message.kind != KvMessage::Kind::RECEIVED)
    {
        Close({});
    }
    else if (holder)
    {
        m_core.GetLoop().Withdraw(*holder->m_job, LlmStatus::COMPLETED, {});
    }
}

void
ServerSession::StartHoldTimer()
{
    Simulator::Remove(m_holdTimer);
    if (const auto& timeout = m_core.GetSettings().kvHoldTimeout; timeout.IsStrictlyPositive())
    {
        m_holdTimer =
            Simulator::Schedule(timeout,
                                &ServerSession::Fail,
                                this,
                                std::string("the KV cache was not fetched within KvHoldTimeout"));
    }
}

void
ServerSession::Fail(const std::string& reason)
{
    if (m_job)
    {
        m_core.GetLoop().Withdraw(*m_job, LlmStatus::FAILED, reason);
    }
}

Message
ServerSession::MakeChunk(uint32_t count)
{
    const auto& settings = m_core.GetSettings();
    TokensMessage chunk;
    chunk.firstIndex = m_sent;
    chunk.count = count;
    const uint64_t bytes = (m_sent == 0 ? settings.replyBytes : 0) + uint64_t{settings.tokenBytes} +
                           uint64_t{settings.textBytes} * (std::max(count, 1U) - 1);
    m_sent += count;
    return {std::move(chunk), bytes};
}

void
ServerSession::Fetch::OnReply(Message& message)
{
    const Ptr<ServerSession> session(&m_session);
    const auto* kv = std::get_if<KvMessage>(&message.body);
    if (!kv || kv->kind != KvMessage::Kind::DATA)
    {
        session->Fail("the prefill server no longer held the KV cache (see KvHoldTimeout)");
        return;
    }
    session->m_job->outcome.kvTransferFinished = Simulator::Now();
    session->m_core.GetLoop().Resume(*session->m_job);
    Send({KvMessage{KvMessage::Kind::RECEIVED, kv->uid}, 0});
    Release();
}

void
ServerSession::Fetch::OnLost(const std::string& reason)
{
    m_session.Fail("the KV transfer failed: " + reason);
}

} // namespace ns3::llm
