// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SIMULATION_H
#define LLM_SIMULATION_H

#include "../cli/llm-flags.h"
#include "../cli/llm-settings.h"

#include <string>

namespace ns3::llm
{

/// Makes one run in this process, which must be a fresh child of a ProcessPool.
/// @param settings with one policy
/// @param folder for its results
/// @param reportsProgress whether anybody watches
void Simulate(const Script& script,
              const Settings& settings,
              const std::string& folder,
              bool reportsProgress);

} // namespace ns3::llm

#endif // LLM_SIMULATION_H
