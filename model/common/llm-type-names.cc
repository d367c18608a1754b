// SPDX-License-Identifier: GPL-2.0-only

#include "llm-type-names.h"

#include "ns3/llm-error.h"

#include <map>

namespace ns3::llm
{

namespace
{

/// The name that flags and attributes use for a type.
std::string
GetShortName(TypeId type)
{
    static const std::map<std::string, std::string> names{
        {"ns3::LlmStaticScheduler", "static"},
        {"ns3::LlmDynamicScheduler", "dynamic"},
        {"ns3::LlmContinuousScheduler", "continuous"},
        {"ns3::LlmChunkedScheduler", "chunked"},
        {"ns3::LlmPrefillFirstScheduler", "prefill-first"},
        {"ns3::LlmFcfsOrder", "fcfs"},
        {"ns3::LlmPriorityOrder", "priority"},
        {"ns3::LlmShortestOrder", "shortest"},
        {"ns3::LlmFairOrder", "fair"},
        {"ns3::LlmLinearCostModel", "linear"},
        {"ns3::LlmGpuCostModel", "gpu"},
        {"ns3::LlmRoundRobinRouting", "round-robin"},
        {"ns3::LlmLeastLoadedRouting", "least-loaded"},
        {"ns3::LlmPowerOfTwoRouting", "power-of-two"},
        {"ns3::LlmPrefixRouting", "prefix"},
        {"ns3::LlmTcpTransport", "tcp"},
        {"ns3::LlmUdpTransport", "udp"},
        {"ns3::LlmFlowTransport", "flow"},
        {"ns3::LlmDirectTransport", "direct"},
    };
    const auto found = names.find(type.GetName());
    return found == names.end() ? type.GetName() : found->second;
}

} // namespace

TypeId
FindType(TypeId base, const std::string& name)
{
    // Each of thousands of clients asks for its transport.
    static std::map<std::pair<TypeId, std::string>, TypeId> known;
    if (const auto found = known.find({base, name}); found != known.end())
    {
        return found->second;
    }

    std::string choices;
    for (uint16_t i = 0; i < TypeId::GetRegisteredN(); ++i)
    {
        const auto type = TypeId::GetRegistered(i);
        if (!type.IsChildOf(base) || !type.HasConstructor())
        {
            continue;
        }
        if (name == GetShortName(type) || name == type.GetName() ||
            "ns3::" + name == type.GetName())
        {
            return known[{base, name}] = type;
        }
        choices += (choices.empty() ? "" : ", ") + GetShortName(type);
    }
    throw LlmError("no " + base.GetName() + " is named \"" + name + "\"; choose from " + choices);
}

} // namespace ns3::llm
