// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_REQUEST_PAIRS_H
#define LLM_REQUEST_PAIRS_H

#include "llm-console.h"
#include "llm-differences.h"

#include <vector>

namespace ns3::llm
{

/// Compares every two of the staged runs of a comparison, request by request. Nothing if the runs
/// are too large to be held in memory.
std::vector<Difference> PairByRequest(RunList runs);

} // namespace ns3::llm

#endif // LLM_REQUEST_PAIRS_H
