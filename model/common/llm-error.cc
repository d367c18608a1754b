// SPDX-License-Identifier: GPL-2.0-only

#include "llm-error.h"

#include <algorithm>
#include <iostream>
#include <utility>

namespace ns3
{

namespace
{
std::vector<std::string> g_warnings;
} // namespace

void
LlmWarn(const std::string& text)
{
    if (std::find(g_warnings.begin(), g_warnings.end(), text) == g_warnings.end())
    {
        g_warnings.push_back(text);
        std::cerr << "warning: " + text + "\n";
    }
}

std::vector<std::string>
LlmTakeWarnings()
{
    return std::exchange(g_warnings, {});
}

} // namespace ns3
