// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_COMPARISON_H
#define LLM_COMPARISON_H

#include "../cli/llm-plan.h"

namespace ns3::llm
{

/// Runs each policy once and prints the table. If one fails, it throws LlmError and earlier
/// results stay as they were.
void RunComparison(const Plan& plan);

} // namespace ns3::llm

#endif // LLM_COMPARISON_H
