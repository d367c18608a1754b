// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CLIENT_WATCHERS_H
#define LLM_CLIENT_WATCHERS_H

#include "ns3/application-container.h"

#include <cstdint>
#include <optional>

namespace ns3::llm
{

/// Tells the parent process how many requests have ended. It schedules nothing, so it changes no
/// result.
void ReportProgress(const ApplicationContainer& clients, std::optional<uint64_t> total);

/// Stops the simulator once the clients' workloads are exhausted and answered.
void StopWhenAnswered(const ApplicationContainer& clients);

} // namespace ns3::llm

#endif // LLM_CLIENT_WATCHERS_H
