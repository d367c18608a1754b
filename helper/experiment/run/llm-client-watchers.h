// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CLIENT_WATCHERS_H
#define LLM_CLIENT_WATCHERS_H

#include "ns3/application-container.h"
#include "ns3/llm-outcome.h"
#include "ns3/llm-request.h"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace ns3::llm
{

/// Tells the parent process how many requests have ended. It schedules nothing, so it changes no
/// result.
class ProgressReporter
{
  public:
    void Watch(const ApplicationContainer& clients, std::optional<uint64_t> total);

  private:
    void OnOutcome(const LlmRequest& request, const LlmClientOutcome& outcome);

    uint64_t m_ended{0};
    std::string m_total;
    std::chrono::steady_clock::time_point m_due;
};

/// Stops the simulator once the clients' workloads are exhausted and answered.
class AnswerWatcher
{
  public:
    void Watch(const ApplicationContainer& clients);

  private:
    void OnSent(const LlmRequest& request);
    void OnOutcome(const LlmRequest& request, const LlmClientOutcome& outcome);
    void StopIfAnswered() const;

    ApplicationContainer m_clients;
    uint64_t m_open{0};
};

} // namespace ns3::llm

#endif // LLM_CLIENT_WATCHERS_H
