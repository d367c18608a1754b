// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_HELP_H
#define LLM_HELP_H

#include "llm-flags.h"

#include <string>
#include <vector>

namespace ns3::llm
{

/// Answers --help, --version and ns-3's --Print... flags.
/// @return whether there was one
bool AnswerHelpFlags(const Script& script, const std::vector<std::string>& args);

} // namespace ns3::llm

#endif // LLM_HELP_H
