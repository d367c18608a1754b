// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_REQUEST_ROW_H
#define LLM_REQUEST_ROW_H

#include "../io/llm-output-file.h"

#include "ns3/llm-outcome.h"
#include "ns3/llm-request.h"

#include <optional>

namespace ns3::llm
{

/// Writes one attempt as a line of requests.csv.
void WriteRequestRow(OutputFile& file,
                     const LlmRequest& request,
                     const LlmClientOutcome& outcome,
                     bool warmup,
                     std::optional<bool> sloMet);

} // namespace ns3::llm

#endif // LLM_REQUEST_ROW_H
