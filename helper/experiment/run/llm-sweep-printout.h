// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SWEEP_PRINTOUT_H
#define LLM_SWEEP_PRINTOUT_H

#include "../cli/llm-plan.h"
#include "llm-notices.h"
#include "llm-series.h"

#include <vector>

namespace ns3::llm
{

/// Prints the set-up, the table and the warnings of a sweep or search.
/// @param runs those that succeeded; at least one
void PrintSweep(const Plan& plan, const std::vector<Series>& allSeries, const RunList& runs);

} // namespace ns3::llm

#endif // LLM_SWEEP_PRINTOUT_H
