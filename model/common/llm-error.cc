// SPDX-License-Identifier: GPL-2.0-only

#include "llm-error.h"

#include <algorithm>
#include <iostream>
#include <utility>

namespace ns3
{

namespace
{
std::vector<std::string> g_givenTexts;
std::vector<std::string> g_keptTexts; // The same warnings, as a listener has worded them
LlmWarningListener::Handler g_warningHandler;
} // namespace

void
LlmWarn(const std::string& text)
{
    LlmWarnWithCode(text, "");
}

void
LlmWarnWithCode(const std::string& text, const std::string& code)
{
    if (std::find(g_givenTexts.begin(), g_givenTexts.end(), text) != g_givenTexts.end())
    {
        return;
    }
    auto worded = text;
    if (g_warningHandler)
    {
        g_warningHandler(worded, code);
    }
    else
    {
        std::cerr << "warning: " + text + "\n";
    }
    g_givenTexts.push_back(text);
    g_keptTexts.push_back(worded);
}

LlmWarningListener::LlmWarningListener(Handler handler)
    : m_previous(std::exchange(g_warningHandler, std::move(handler))),
      m_earlierCount(g_givenTexts.size())
{
}

LlmWarningListener::~LlmWarningListener()
{
    g_warningHandler = std::move(m_previous);
    g_givenTexts.resize(std::min(m_earlierCount, g_givenTexts.size()));
    g_keptTexts.resize(g_givenTexts.size());
}

std::vector<std::string>
LlmTakeWarnings()
{
    g_givenTexts.clear();
    return std::exchange(g_keptTexts, {});
}

} // namespace ns3
