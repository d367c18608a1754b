// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TARGET_H
#define LLM_TARGET_H

#include "../../../model/common/llm-defaults.h"
#include "llm-flags.h"

#include "ns3/global-value.h"
#include "ns3/type-id.h"

#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

/// What a name on the command line or in a file sets.
struct Target
{
    enum class Kind
    {
        OPTION,    ///< Read by the experiment
        VARIABLE,  ///< Of the script
        ATTRIBUTE, ///< A default
        GLOBAL,    ///< A GlobalValue
        PATH,      ///< An attribute of the objects at a Config path
    };

    Kind kind{Kind::OPTION};
    std::string key;                     ///< The same for a flag and its attribute
    Ptr<const AttributeChecker> checker; ///< Any text passes for a path, until its objects exist
    const Flag* flag{nullptr};           ///< If it was named by one, or is an option

    bool IsExperimentOption() const
    {
        return flag != nullptr && flag->isExperimentOption;
    }
};

/// Throws an LlmError that begins with `what`, and suggests a similar name, if there is no such.
Target FindTarget(const std::string& name, const std::vector<Flag>& flags, const std::string& what);

/// Null if there is no such.
const GlobalValue* FindGlobal(const std::string& name);

} // namespace ns3::llm

#endif // LLM_TARGET_H
