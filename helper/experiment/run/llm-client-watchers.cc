// SPDX-License-Identifier: GPL-2.0-only

#include "llm-client-watchers.h"

#include "llm-process-pool.h"

#include "ns3/llm-client-helper.h"
#include "ns3/llm-outcome.h"
#include "ns3/simulator.h"

#include <chrono>
#include <memory>

namespace ns3::llm
{

namespace
{

// Usually long enough for the last cancellation to reach its server.
constexpr double LINGER_SECONDS = 1;

using SentCallback = Callback<void, const LlmRequest&>;
using OutcomeCallback = Callback<void, const LlmRequest&, const LlmClientOutcome&>;

struct OpenRequests
{
    ApplicationContainer clients;
    uint64_t count{0};
};

void
StopIfAnswered(std::shared_ptr<OpenRequests> open)
{
    if (open->count == 0 && LlmClientHelper::IsWorkloadExhausted(open->clients))
    {
        Simulator::Stop();
    }
}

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
ReportProgress(const ApplicationContainer& clients, std::optional<uint64_t> total)
{
    using Clock = std::chrono::steady_clock;
    const auto rest = (total ? " of " + std::to_string(*total) : "") + " requests";
    const auto ended = std::make_shared<uint64_t>(0);
    const auto due = std::make_shared<Clock::time_point>();
    const auto onOutcome = [=](const LlmRequest&, const LlmClientOutcome& outcome) {
        *ended += outcome.willRetry ? 0 : 1;
        if (const auto now = Clock::now(); now >= *due)
        {
            *due = now + std::chrono::milliseconds(200);
            ProcessPool::Send(ProcessPool::Message::PROGRESS, std::to_string(*ended) + rest);
        }
    };
    Connect(clients, "Outcome", OutcomeCallback(onOutcome));
}

void
StopWhenAnswered(const ApplicationContainer& clients)
{
    const auto open = std::make_shared<OpenRequests>(OpenRequests{clients});
    // The clients hold the callbacks, which hold the clients.
    Simulator::ScheduleDestroy([open] { open->clients = ApplicationContainer(); });
    const auto onSent = [=](const LlmRequest& request) {
        open->count += request.attempt == 1 ? 1 : 0;
    };
    const auto onOutcome = [=](const LlmRequest&, const LlmClientOutcome& outcome) {
        if (!outcome.willRetry && --open->count == 0)
        {
            Simulator::Schedule(Seconds(LINGER_SECONDS), &StopIfAnswered, open);
        }
    };
    Connect(clients, "Sent", SentCallback(onSent));
    Connect(clients, "Outcome", OutcomeCallback(onOutcome));
    // A workload may be empty.
    Simulator::Schedule(Seconds(LINGER_SECONDS), &StopIfAnswered, open);
}

} // namespace ns3::llm
