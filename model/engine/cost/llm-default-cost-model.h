// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_DEFAULT_COST_MODEL_H
#define LLM_DEFAULT_COST_MODEL_H

#include "ns3/llm-cost-model.h"
#include "ns3/ptr.h"

namespace ns3::llm
{

/// The cost model of an engine that was given none: linear if a default of LlmLinearCostModel has
/// been set, else LlmGpuCostModel. Throws LlmError if defaults of both have been set.
Ptr<LlmCostModel> CreateDefaultCostModel();

} // namespace ns3::llm

#endif // LLM_DEFAULT_COST_MODEL_H
