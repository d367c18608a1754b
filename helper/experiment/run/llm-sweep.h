// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SWEEP_H
#define LLM_SWEEP_H

#include "../cli/llm-plan.h"

namespace ns3::llm
{

/// Carries out a sweep or a capacity search, or the part of it that the plan names. Runs that are
/// stored already are not made again. If runs fail, it writes the rest and then throws LlmError.
void RunSweep(const Plan& plan);

} // namespace ns3::llm

#endif // LLM_SWEEP_H
