// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CONSOLE_H
#define LLM_CONSOLE_H

#include "../cli/llm-plan.h"
#include "../store/llm-output-folder.h"
#include "llm-run-queue.h"

#include <ostream>
#include <string>
#include <vector>

namespace ns3::llm
{

using RunList = std::vector<const RunResult*>;

/// Takes all that an experiment tells its user. A silent one prints nothing.
class Console
{
  public:
    explicit Console(bool silent);

    /// Does nothing if that warning has been given.
    void Warn(const std::string& text);

    /// Gives each warning of the runs once, and names the runs unless all gave it.
    /// @param byCode whether warnings with the same code count as one
    void WarnOfRuns(const RunList& runs, bool byCode);

    /// Warns of each of the user's settings that made no difference to any of the runs.
    void WarnOfUnusedSettings(const Plan& plan, const RunList& runs);

    /// Says where the results are, and how many runs of an earlier experiment made way for them.
    void PrintFolder(const OutputFolder& folder, size_t removedRuns);

    const bool silent;
    std::ostream out; ///< For tables
    std::ostream err; ///< For progress and notices
    std::vector<std::string> warnings;
};

} // namespace ns3::llm

#endif // LLM_CONSOLE_H
