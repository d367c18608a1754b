// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_VERSION_H
#define LLM_VERSION_H

#include <string>

namespace ns3::llm
{

/// The version of this module, such as "0.1.0".
std::string GetModuleVersion();

/// The ns-3 release that the module was built against, such as "3.37".
std::string GetNs3Version();

} // namespace ns3::llm

#endif // LLM_VERSION_H
