// SPDX-License-Identifier: GPL-2.0-only

#include "llm-workload.h"

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmWorkload);

TypeId
LlmWorkload::GetTypeId()
{
    static TypeId tid = TypeId("ns3::LlmWorkload").SetParent<Object>().SetGroupName("LlmServing");
    return tid;
}

LlmWorkload::Feedback
LlmWorkload::GetFeedback() const
{
    return Feedback::NONE;
}

std::optional<LlmRequest>
LlmWorkload::NextAfter(const LlmRequest& /*request*/,
                       const LlmClientOutcome& /*outcome*/,
                       Time /*now*/)
{
    return std::nullopt;
}

std::string
LlmWorkload::GetDescription() const
{
    return GetInstanceTypeId().GetName();
}

std::optional<uint64_t>
LlmWorkload::GetRequestCount() const
{
    return std::nullopt;
}

void
LlmWorkload::Finish()
{
}

uint32_t
LlmWorkload::GetOpenLimit() const
{
    return 0;
}

} // namespace ns3
