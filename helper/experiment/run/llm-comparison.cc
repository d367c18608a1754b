// SPDX-License-Identifier: GPL-2.0-only

#include "../../../model/io/llm-output-file.h"
#include "../store/llm-fingerprint.h"
#include "llm-experiments.h"
#include "llm-request-pairs.h"

#include "ns3/llm-error.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

class Comparison
{
  public:
    Comparison(const Plan& plan, Console& console)
        : m_plan(plan),
          m_console(console),
          m_settings(plan.points.front().settings),
          m_folder(m_settings.GetText("out"), false, console.err),
          m_runs(plan.policies.size()),
          m_queue(plan, m_folder, console)
    {
    }

    LlmExperimentHelper::Results Run()
    {
        for (const auto& input : ListInputs(m_settings))
        {
            m_folder.CheckInput(input);
        }
        if (m_runs.size() > 1)
        {
            m_folder.CheckTable(DIFFERENCES_TABLE);
        }
        for (size_t i = 0; i < m_runs.size(); ++i)
        {
            Add(i);
        }
        m_queue.Drain([this] {
            return std::to_string(m_ended) + " of " + std::to_string(m_runs.size()) + " done";
        });
        m_differences = PairByRequest(ListRuns());
        Print(Publish());
        LlmExperimentHelper::Results results;
        for (const auto& run : m_runs)
        {
            const auto folder = (m_folder.GetPath() / run.record.folder).string();
            results.runs.push_back({{}, run.label, m_plan.firstRun, folder, run.summary.value()});
        }
        return results;
    }

  private:
    void Add(size_t index);
    RunList ListRuns() const;

    /// Prints the description, and the warnings of the set-up before a long run.
    void PrintSetUp(const RunResult& run);

    /// @return how many runs of an earlier experiment were removed and not replaced
    size_t Publish();

    void Print(size_t removed) const;

    const Plan& m_plan;
    Console& m_console;
    const Settings& m_settings;
    OutputFolder m_folder;
    std::vector<RunResult> m_runs;
    std::vector<Difference> m_differences;
    RunQueue m_queue;
    size_t m_started{0};
    size_t m_ended{0};
};

void
Comparison::Add(size_t index)
{
    auto& run = m_runs[index];
    run.label = m_plan.policies[index];
    run.record.folder = MakeFolderName(run.label);
    m_folder.CheckRunFolder(run.record.folder);
    const auto getSettings = [this, index] {
        auto settings = m_settings;
        settings.Force("policy", m_plan.policies[index]);
        if (index > 0)
        {
            settings.Remove(attributes::EXPORT);
        }
        return settings;
    };
    const auto onStart = [this, &run, index] {
        ++m_started;
        if (index == 0)
        {
            PrintSetUp(run);
        }
    };
    const auto onEnd = [this, &run] {
        ++m_ended;
        if (!run.summary)
        {
            // If no policy got through its set-up, a shared setting is the likelier cause.
            const bool named = m_runs.size() > 1 && m_started > 0;
            throw LlmError((named ? run.label + ": " : "") + run.failure);
        }
    };
    m_queue.Add(run, getSettings, onStart, onEnd);
}

RunList
Comparison::ListRuns() const
{
    RunList runs;
    for (const auto& run : m_runs)
    {
        runs.push_back(&run);
    }
    return runs;
}

void
Comparison::PrintSetUp(const RunResult& run)
{
    for (const auto& line : run.record.description)
    {
        m_console.out << line << '\n';
    }
    m_console.out << std::endl;
    for (const auto& warning : run.record.warnings)
    {
        m_console.Warn(warning);
    }
}

size_t
Comparison::Publish()
{
    for (const auto& run : m_runs)
    {
        OutputFolder::Seal(run.stage, run.record);
    }
    auto record = StartRecord(m_plan);
    std::optional<OutputFile> table;
    if (m_runs.size() > 1)
    {
        record.tables = {DIFFERENCES_TABLE};
        WriteDifferences(table.emplace(m_folder.GetPath() / DIFFERENCES_TABLE),
                         {},
                         m_differences,
                         "request");
        table->Flush();
    }
    m_folder.StartOver(record);
    for (const auto& run : m_runs)
    {
        record.folders.push_back(run.record.folder);
    }
    const auto removed = m_folder.RemoveRuns([&](const RunRecord& run) {
        return std::count(record.folders.begin(), record.folders.end(), run.folder) == 0;
    });
    m_folder.RemoveRuns([](const RunRecord&) { return true; });
    for (const auto& run : m_runs)
    {
        m_folder.Publish(run.stage, run.record);
    }
    if (table)
    {
        table->Commit();
    }
    record.complete = true;
    record.Write(m_folder.GetPath());
    m_folder.Announce();
    return removed;
}

void
Comparison::Print(size_t removed) const
{
    const auto runs = ListRuns();
    std::vector<LlmSummary> summaries;
    for (const auto& run : m_runs)
    {
        summaries.push_back(run.summary.value());
    }
    LlmSummary::PrintTable(m_console.out, summaries);
    m_console.out << '\n';
    const auto& policies = m_plan.policies;
    auto inOrder = m_differences;
    std::stable_sort(inOrder.begin(), inOrder.end(), [&](const auto& a, const auto& b) {
        return std::find(policies.begin(), policies.end(), a.policy) <
               std::find(policies.begin(), policies.end(), b.policy);
    });
    PrintDifferences(m_console.out, {}, policies, inOrder, "request");
    m_console.WarnOfRuns(runs, false);
    m_console.WarnOfUnusedSettings(m_plan, runs);
    m_console.PrintFolder(m_folder, removed);
}

} // namespace

LlmExperimentHelper::Results
RunComparison(const Plan& plan, Console& console)
{
    try
    {
        return Comparison(plan, console).Run();
    }
    catch (...)
    {
        // The run that exports may have been killed.
        OutputFile::RemoveAbandoned(plan.common.GetText(attributes::EXPORT));
        throw;
    }
}

} // namespace ns3::llm
