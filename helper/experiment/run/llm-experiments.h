// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_EXPERIMENTS_H
#define LLM_EXPERIMENTS_H

#include "../cli/llm-plan.h"
#include "llm-console.h"

namespace ns3::llm
{

/// Runs each policy once. If one fails, it throws LlmError and earlier results stay as they were.
LlmExperimentHelper::Results RunComparison(const Plan& plan, Console& console);

/// Carries out a sweep or a capacity search, or the part of it that the plan names. Runs that are
/// stored already are not made again. If runs fail, it writes the rest and then throws LlmError.
LlmExperimentHelper::Results RunSweep(const Plan& plan, Console& console);

} // namespace ns3::llm

#endif // LLM_EXPERIMENTS_H
