// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_REASONS_H
#define LLM_REASONS_H

#include "ns3/llm-outcome.h"

#include <algorithm>
#include <optional>
#include <string>

namespace ns3::llm
{

/// How a request ends, as an outcome records it.
struct Ending
{
    LlmStatus status{LlmStatus::COMPLETED};
    LlmReason code{LlmReason::NONE};
    std::string text;

    template <typename Outcome>
    void ApplyTo(Outcome& outcome) const
    {
        outcome.status = status;
        outcome.reasonCode = code;
        outcome.reason = text;
    }
};

inline Ending
Failure(LlmReason code, std::string text)
{
    return {LlmStatus::FAILED, code, std::move(text)};
}

inline Ending
Rejection(LlmReason code, std::string text)
{
    return {LlmStatus::REJECTED, code, std::move(text)};
}

inline Ending
EndOfRun()
{
    return {LlmStatus::UNFINISHED, LlmReason::RUN_ENDED, "the run ended first"};
}

/// Why no server could take the request; nothing if one could.
inline std::optional<Ending>
FindFault(const LlmRequest& request)
{
    if (request.promptTokens == 0 || request.outputTokens == 0)
    {
        return Rejection(LlmReason::INVALID_REQUEST,
                         "the prompt and the reply need at least one token each");
    }
    if (std::max({request.promptTokens, request.outputTokens, request.maxTokens}) >
        LlmRequest::MAX_TOKENS)
    {
        return Rejection(LlmReason::INVALID_REQUEST,
                         "the prompt or the reply exceeds " +
                             std::to_string(LlmRequest::MAX_TOKENS) + " tokens");
    }
    return {};
}

} // namespace ns3::llm

#endif // LLM_REASONS_H
