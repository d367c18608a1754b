// SPDX-License-Identifier: GPL-2.0-only

#include "llm-comparison.h"

#include "../store/llm-fingerprint.h"
#include "../store/llm-output-folder.h"
#include "llm-notices.h"
#include "llm-run-queue.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <iostream>

namespace ns3::llm
{

namespace
{

class Comparison
{
  public:
    explicit Comparison(const Plan& plan)
        : m_plan(plan),
          m_settings(plan.points.front().settings),
          m_folder(m_settings.GetText("out"), false),
          m_runs(plan.policies.size()),
          m_queue(plan, m_folder)
    {
    }

    void Run()
    {
        for (const auto& input : ListInputs(m_settings))
        {
            m_folder.CheckInput(input);
        }
        for (size_t i = 0; i < m_runs.size(); ++i)
        {
            Add(i);
        }
        m_queue.Drain([this] {
            return std::to_string(m_ended) + " of " + std::to_string(m_runs.size()) + " done";
        });
        Print(Publish());
    }

  private:
    void Add(size_t index);

    /// Prints the description, and the warnings of the set-up before a long run.
    void Introduce(const RunResult& run);

    /// @return how many runs of an earlier experiment were removed and not replaced
    size_t Publish();

    void Print(size_t removed) const;

    const Plan& m_plan;
    const Settings& m_settings;
    OutputFolder m_folder;
    std::vector<RunResult> m_runs;
    RunQueue m_queue;
    std::set<std::string> m_printed;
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
            Introduce(run);
        }
    };
    const auto onEnd = [this, &run] {
        ++m_ended;
        if (!run.summary)
        {
            // While no set-up has succeeded, the fault is seldom the policy's.
            const bool named = m_runs.size() > 1 && m_started > 0;
            throw LlmError((named ? run.label + ": " : "") + run.failure);
        }
    };
    m_queue.Add(run, getSettings, onStart, onEnd);
}

void
Comparison::Introduce(const RunResult& run)
{
    for (const auto& line : run.record.description)
    {
        std::cout << line << '\n';
    }
    std::cout << std::endl;
    for (const auto& warning : run.record.warnings)
    {
        std::cerr << "warning: " << warning << '\n';
        m_printed.insert(warning);
    }
}

size_t
Comparison::Publish()
{
    auto record = StartRecord(m_plan);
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
    record.complete = true;
    record.Write(m_folder.GetPath());
    m_folder.Announce();
    return removed;
}

void
Comparison::Print(size_t removed) const
{
    RunList runs;
    std::vector<LlmSummary> summaries;
    for (const auto& run : m_runs)
    {
        runs.push_back(&run);
        summaries.push_back(run.summary.value());
    }
    LlmSummary::PrintTable(std::cout, summaries);
    std::cout << '\n';
    PrintWarnings(runs, false, m_printed);
    WarnOfUnusedSettings(m_plan, runs);
    PrintFolder(m_folder, removed);
}

} // namespace

void
RunComparison(const Plan& plan)
{
    Comparison(plan).Run();
}

} // namespace ns3::llm
