// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_STEP_TIMER_H
#define LLM_STEP_TIMER_H

#include "ns3/llm-cost-model.h"

namespace ns3::llm
{

/// One kind of GPU cost model: the time that one rank computes in a step, without all-reduces.
class StepTimer
{
  public:
    virtual ~StepTimer() = default;

    virtual LlmCostModel::Cost GetCost(const LlmStepWork& work) const = 0;
};

} // namespace ns3::llm

#endif // LLM_STEP_TIMER_H
