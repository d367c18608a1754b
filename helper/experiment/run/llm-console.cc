// SPDX-License-Identifier: GPL-2.0-only

#include "llm-console.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <set>

namespace ns3::llm
{

namespace
{

constexpr size_t MAX_NAMED_RUNS = 5;

struct Warning
{
    std::string text; ///< As the first run gave it
    std::vector<std::string> runs;
    bool varies{false};

    std::string NameRuns(size_t runsInAll, bool briefly) const
    {
        if (runs.size() == runsInAll && !varies)
        {
            return "";
        }
        auto names = runs.front();
        if (runs.size() > (briefly ? 1 : MAX_NAMED_RUNS))
        {
            return names + " (and " + std::to_string(runs.size() - 1) + " more like it): ";
        }
        for (auto run = runs.begin() + 1; run != runs.end(); ++run)
        {
            names += ", " + *run;
        }
        return names + ": ";
    }
};

} // namespace

Console::Console(bool silent)
    : silent(silent),
      out(silent ? nullptr : std::cout.rdbuf()),
      err(silent ? nullptr : std::cerr.rdbuf())
{
    err.tie(&out);
    err << std::unitbuf;
}

void
Console::Warn(const std::string& text)
{
    if (std::find(warnings.begin(), warnings.end(), text) == warnings.end())
    {
        warnings.push_back(text);
        err << "warning: " + text + '\n';
    }
}

void
Console::WarnOfRuns(const RunList& runs, bool byCode)
{
    std::vector<Warning> merged;
    std::map<std::string, size_t> positions;
    for (const auto* run : runs)
    {
        for (const auto& text : run->record.warnings)
        {
            const auto& codes = run->record.warningCodes;
            const auto& key = byCode && codes.count(text) > 0 ? codes.at(text) : text;
            const auto [position, isNew] = positions.emplace(key, merged.size());
            if (isNew)
            {
                merged.push_back({text, {}});
            }
            auto& warning = merged[position->second];
            if (warning.runs.empty() || warning.runs.back() != run->label)
            {
                warning.runs.push_back(run->label);
            }
            warning.varies = warning.varies || text != warning.text;
        }
    }
    for (const auto& warning : merged)
    {
        // A comparison has given the warnings of its first set-up already.
        if (std::find(warnings.begin(), warnings.end(), warning.text) == warnings.end())
        {
            Warn(warning.NameRuns(runs.size(), byCode) + warning.text);
        }
    }
}

void
Console::WarnOfUnusedSettings(const Plan& plan, const RunList& runs)
{
    std::set<std::string> used;
    for (const auto* run : runs)
    {
        used.insert(run->record.usedSettings.begin(), run->record.usedSettings.end());
    }
    for (const auto& [key, setting] : plan.points.front().settings.GetAll())
    {
        if (setting.IsByUser() && used.count(key) == 0 && !setting.target.IsExperimentOption())
        {
            Warn(setting.origin + " had no effect: nothing in this set-up takes its value");
        }
    }
}

void
Console::PrintFolder(const OutputFolder& folder, size_t removedRuns)
{
    out << "Results are in " << folder.GetPath().string();
    if (removedRuns > 0)
    {
        out << " (removed from there: " << removedRuns << (removedRuns > 1 ? " runs" : " run")
            << " of an earlier command)";
    }
    out << std::endl;
}

} // namespace ns3::llm
