// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_NOTICES_H
#define LLM_NOTICES_H

#include "../cli/llm-plan.h"
#include "llm-run-queue.h"

#include <set>
#include <string>
#include <vector>

// What is said of a set of runs, each thing once.
namespace ns3::llm
{

using RunList = std::vector<const RunResult*>;

/// Prints the warnings of the runs, and names the runs unless all gave one.
/// @param mergeFigures whether warnings that differ in their figures alone count as one
/// @param printed warnings to leave out
void PrintWarnings(const RunList& runs, bool mergeFigures, const std::set<std::string>& printed);

/// Warns of each of the user's settings that made no difference to any of the runs.
void WarnOfUnusedSettings(const Plan& plan, const RunList& runs);

/// Says where the results are, and how many runs of an earlier experiment made way for them.
void PrintFolder(const OutputFolder& folder, size_t removedRuns);

} // namespace ns3::llm

#endif // LLM_NOTICES_H
