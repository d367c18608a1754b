// SPDX-License-Identifier: GPL-2.0-only

#include "llm-version.h"

namespace ns3::llm
{

std::string
GetModuleVersion()
{
    return LLM_SERVING_VERSION;
}

std::string
GetNs3Version()
{
    return LLM_NS3_VERSION;
}

} // namespace ns3::llm
