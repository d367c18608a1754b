// SPDX-License-Identifier: GPL-2.0-only

#include "llm-notices.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <cctype>
#include <iostream>
#include <map>

namespace ns3::llm
{

namespace
{

constexpr size_t MAX_NAMED_RUNS = 5;

std::string
WithoutFigures(std::string text)
{
    const auto isFigure = [](unsigned char c) {
        return std::isdigit(c) != 0 || c == '.' || c == ',';
    };
    text.erase(std::remove_if(text.begin(), text.end(), isFigure), text.end());
    return text;
}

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

void
PrintWarnings(const RunList& runs, bool mergeFigures, const std::set<std::string>& printed)
{
    std::vector<Warning> warnings;
    std::map<std::string, size_t> positions;
    for (const auto* run : runs)
    {
        for (const auto& text : run->record.warnings)
        {
            const auto key = mergeFigures ? WithoutFigures(text) : text;
            const auto [position, isNew] = positions.emplace(key, warnings.size());
            if (isNew)
            {
                warnings.push_back({text, {}});
            }
            auto& warning = warnings[position->second];
            warning.runs.push_back(run->label);
            warning.varies = warning.varies || text != warning.text;
        }
    }
    std::cout.flush();
    for (const auto& warning : warnings)
    {
        if (printed.count(warning.text) == 0)
        {
            std::cerr << "warning: " << warning.NameRuns(runs.size(), mergeFigures) << warning.text
                      << '\n';
        }
    }
}

void
WarnOfUnusedSettings(const Plan& plan, const RunList& runs)
{
    std::set<std::string> used;
    for (const auto* run : runs)
    {
        used.insert(run->record.usedSettings.begin(), run->record.usedSettings.end());
    }
    for (const auto& [key, setting] : plan.points.front().settings.GetAll())
    {
        if (setting.byUser && used.count(key) == 0 && !setting.target.Steers())
        {
            std::cerr << "warning: " << setting.origin
                      << " had no effect: nothing in this set-up takes its value\n";
        }
    }
}

void
PrintFolder(const OutputFolder& folder, size_t removedRuns)
{
    std::cout << "Results are in " << folder.GetPath().string();
    if (removedRuns > 0)
    {
        std::cout << " (removed from there: " << removedRuns << (removedRuns > 1 ? " runs" : " run")
                  << " of an earlier command)";
    }
    std::cout << std::endl;
}

} // namespace ns3::llm
