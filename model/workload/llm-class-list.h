// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CLASS_LIST_H
#define LLM_CLASS_LIST_H

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ns3::llm
{

/// One class of the Classes attribute.
struct ClassEntry
{
    std::string name;
    uint32_t clients{0}; //!< 0: those that no class has taken
    std::optional<double> share;
    std::vector<std::pair<std::string, std::string>> attributes; //!< Names in lower case
};

/// Reads "chat: share=9 clients=24; batch: priority=1". Throws LlmError.
std::vector<ClassEntry> ParseClassList(const std::string& text);

} // namespace ns3::llm

#endif // LLM_CLASS_LIST_H
