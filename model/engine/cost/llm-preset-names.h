// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_PRESET_NAMES_H
#define LLM_PRESET_NAMES_H

#include "../../io/llm-text.h"

#include <map>
#include <string>
#include <vector>

namespace ns3::llm
{

/// The preset with a name or an alias, or null. The aliases' keys are simplified names.
template <typename Spec>
const Spec*
FindPreset(const std::vector<Spec>& presets,
           const std::map<std::string, std::string>& aliases,
           const std::string& name)
{
    const auto simple = SimplifyName(name);
    const auto alias = aliases.find(simple);
    for (const auto& preset : presets)
    {
        if (alias == aliases.end() ? SimplifyName(preset.name) == simple
                                   : preset.name == alias->second)
        {
            return &preset;
        }
    }
    return nullptr;
}

/// The presets' names, for a message.
template <typename Spec>
std::string
ListPresets(const std::vector<Spec>& presets)
{
    std::string list;
    for (const auto& preset : presets)
    {
        list += (list.empty() ? "" : ", ") + preset.name;
    }
    return list;
}

} // namespace ns3::llm

#endif // LLM_PRESET_NAMES_H
