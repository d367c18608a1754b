// SPDX-License-Identifier: GPL-2.0-only

#include "llm-client-watchers.h"

#include "llm-process-pool.h"

#include "ns3/llm-client-helper.h"
#include "ns3/simulator.h"

namespace ns3::llm
{

namespace
{

// Usually long enough for the last cancellation to reach its server.
constexpr double LINGER_SECONDS = 1;

void
Connect(const ApplicationContainer& clients, const std::string& name, const CallbackBase& callback)
{
    for (auto client = clients.Begin(); client != clients.End(); ++client)
    {
        (*client)->TraceConnectWithoutContext(name, callback);
    }
}

} // namespace

void
ProgressReporter::Watch(const ApplicationContainer& clients, std::optional<uint64_t> total)
{
    m_total = total ? " of " + std::to_string(*total) : "";
    Connect(clients, "Outcome", MakeCallback(&ProgressReporter::OnOutcome, this));
}

void
ProgressReporter::OnOutcome(const LlmRequest&, const LlmClientOutcome& outcome)
{
    m_ended += outcome.willRetry ? 0 : 1;
    if (const auto now = std::chrono::steady_clock::now(); now >= m_due)
    {
        m_due = now + std::chrono::milliseconds(200);
        ProcessPool::Send(ProcessPool::Message::PROGRESS,
                          std::to_string(m_ended) + m_total + " requests");
    }
}

void
AnswerWatcher::Watch(const ApplicationContainer& clients)
{
    m_clients = clients;
    Connect(clients, "Sent", MakeCallback(&AnswerWatcher::OnSent, this));
    Connect(clients, "Outcome", MakeCallback(&AnswerWatcher::OnOutcome, this));
    // A workload may be empty.
    Simulator::Schedule(Seconds(LINGER_SECONDS), &AnswerWatcher::StopIfAnswered, this);
}

void
AnswerWatcher::OnSent(const LlmRequest& request)
{
    m_open += request.attempt == 1 ? 1 : 0;
}

void
AnswerWatcher::OnOutcome(const LlmRequest&, const LlmClientOutcome& outcome)
{
    if (!outcome.willRetry && --m_open == 0)
    {
        Simulator::Schedule(Seconds(LINGER_SECONDS), &AnswerWatcher::StopIfAnswered, this);
    }
}

void
AnswerWatcher::StopIfAnswered() const
{
    if (m_open == 0 && LlmClientHelper::IsWorkloadExhausted(m_clients))
    {
        Simulator::Stop();
    }
}

} // namespace ns3::llm
