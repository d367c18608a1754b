// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_REASONS_H
#define LLM_REASONS_H

#include "ns3/llm-request.h"

#include <algorithm>
#include <string>

// Reasons for outcomes that more than one part gives or reads.
namespace ns3::llm
{

inline constexpr char RUN_ENDED[] = "the run ended first";

/// The one rejection that is worth a retry.
inline constexpr char QUEUE_FULL[] = "the queue is full";

/// Why no server could take the request; empty if one could.
inline std::string
FindFault(const LlmRequest& request)
{
    if (request.promptTokens == 0 || request.outputTokens == 0)
    {
        return "the prompt and the reply need at least one token each";
    }
    if (std::max({request.promptTokens, request.outputTokens, request.maxTokens}) >
        LlmRequest::MAX_TOKENS)
    {
        return "the prompt or the reply exceeds " + std::to_string(LlmRequest::MAX_TOKENS) +
               " tokens";
    }
    return {};
}

} // namespace ns3::llm

#endif // LLM_REASONS_H
