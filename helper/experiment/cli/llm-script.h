// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SCRIPT_H
#define LLM_SCRIPT_H

#include "llm-flags.h"

#include "ns3/llm-experiment-helper.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace ns3::llm
{

/// What a program has told its LlmExperimentHelper.
struct Script
{
    std::string usage;
    std::vector<Flag> flags; ///< Its own come first, and hide standard ones of the same name
    std::map<std::string, std::string> defaults;
    std::function<Ptr<LlmWorkload>()> createWorkload;
    LlmExperimentHelper::RunCallback buildScenario;
    LlmExperimentHelper::RunCallback onStart;
    LlmExperimentHelper::RunCallback onEnd;
    bool stopsWhenAnswered{false};
};

} // namespace ns3::llm

#endif // LLM_SCRIPT_H
