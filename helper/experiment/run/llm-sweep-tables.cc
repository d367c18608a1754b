// SPDX-License-Identifier: GPL-2.0-only

#include "llm-sweep-tables.h"

#include "../../../model/io/llm-csv-row.h"
#include "../../../model/io/llm-output-file.h"

#include "ns3/llm-error.h"

#include <cmath>
#include <set>

namespace ns3::llm
{

namespace
{

constexpr auto RUNS_TABLE = "sweep.csv";
constexpr auto MEANS_TABLE = "sweep-means.csv";
constexpr auto CAPACITY_TABLE = "capacity.csv";

using Row = std::vector<std::string>;

const Row RUN_COLUMNS{"policy", "run", "folder"};
const Row MEAN_COLUMNS{"policy", "metric", "runs", "mean", "ci95_low", "ci95_high"};
const Row CAPACITY_COLUMNS{"policy",
                           "status",
                           "capacity",
                           "capacity_low",
                           "capacity_high",
                           "target",
                           "attainment",
                           "saturated",
                           "runs",
                           "rates_tried",
                           "limit",
                           "measured_s",
                           "too_short"};

Row
operator+(Row row, const Row& more)
{
    row.insert(row.end(), more.begin(), more.end());
    return row;
}

void
WriteRow(OutputFile& file, const Row& fields)
{
    CsvRow row(file);
    for (const auto& field : fields)
    {
        row.Text(field);
    }
    row.End();
}

std::string
Format(const std::optional<double>& number)
{
    return number ? FormatNumber(*number) : "";
}

/// The keys of all summaries; those of request classes may differ from run to run.
Row
ListKeys(const std::vector<Series>& allSeries)
{
    Row keys;
    std::set<std::string> seen;
    for (const auto& series : allSeries)
    {
        for (const auto& [rate, batch] : series.batches)
        {
            for (const auto& run : batch)
            {
                const auto own = run.summary ? run.summary->GetKeys() : Row();
                std::copy_if(own.begin(), own.end(), std::back_inserter(keys), [&](auto& key) {
                    return seen.insert(key).second;
                });
            }
        }
    }
    return keys;
}

void
WriteRuns(OutputFile& file,
          const Row& start,
          const Series::Batch& batch,
          const Row& keys,
          uint64_t first)
{
    for (size_t i = 0; i < batch.size(); ++i)
    {
        if (const auto& summary = batch[i].summary)
        {
            auto row = start + Row{std::to_string(first + i), batch[i].record.folder};
            for (const auto& key : keys)
            {
                auto text = summary->Has(key) ? summary->GetText(key) : "";
                // A run stays one line, for tools that read lines.
                std::replace(text.begin(), text.end(), '\n', '|');
                row.push_back(text);
            }
            WriteRow(file, row);
        }
    }
}

void
WriteMeans(OutputFile& file, const Row& start, const Series::Batch& batch, const Row& keys)
{
    for (const auto& key : keys)
    {
        const auto figures = CollectFigures(batch, key);
        if (!figures.empty() && key != "format_version")
        {
            const auto [mean, half] = EstimateMean(figures);
            WriteRow(file,
                     start + Row{key,
                                 std::to_string(figures.size()),
                                 FormatNumber(mean),
                                 half ? FormatNumber(mean - *half) : "",
                                 half ? FormatNumber(mean + *half) : ""});
        }
    }
}

Row
DescribeCapacity(const Plan& plan, const Series& series)
{
    using Status = CapacitySearch::Status;
    static const std::map<Status, std::string> names{{Status::FOUND, "found"},
                                                     {Status::NONE, "none"},
                                                     {Status::UNBOUNDED, "unbounded"}};
    StagedSearch::Result result{};
    if (!series.failed)
    {
        result = series.search->GetResult();
    }
    return {series.policy,
            series.failed ? "failed" : names.at(result.status),
            Format(result.capacity),
            Format(result.low),
            Format(result.high),
            plan.common.GetText("attainment"),
            Format(result.attainment),
            result.saturated ? "true" : "false",
            std::to_string(plan.runs),
            std::to_string(series.batches.size()),
            !result.capacity       ? ""
            : result.overloadsNext ? "throughput"
                                   : "slo",
            result.capacity ? FormatNumber(result.seconds) : "",
            result.tooShort ? "true" : "false"};
}

} // namespace

std::vector<std::string>
GetTableNames(const Plan& plan)
{
    const Row names{RUNS_TABLE, MEANS_TABLE};
    return plan.kind == Plan::Kind::CAPACITY ? names + Row{CAPACITY_TABLE} : names;
}

std::vector<std::string>
WriteTables(const Plan& plan,
            const std::vector<Series>& allSeries,
            const std::filesystem::path& directory)
{
    const bool searching = plan.kind == Plan::Kind::CAPACITY;
    const auto keys = ListKeys(allSeries);
    const auto taken = keys + RUN_COLUMNS + MEAN_COLUMNS + CAPACITY_COLUMNS;
    auto swept = plan.swept;
    for (auto& name : swept)
    {
        name += std::find(taken.begin(), taken.end(), name) != taken.end() ? "_setting" : "";
    }
    const auto settings = searching ? swept + Row{"rate"} : swept;

    OutputFile runs(directory / RUNS_TABLE);
    OutputFile means(directory / MEANS_TABLE);
    WriteRow(runs, settings + RUN_COLUMNS + keys);
    WriteRow(means, settings + MEAN_COLUMNS);
    for (const auto& series : allSeries)
    {
        for (const auto& [rate, batch] : series.batches)
        {
            const auto start = series.point->values +
                               (searching ? Row{FormatNumber(rate)} : Row()) + Row{series.policy};
            WriteRuns(runs, start, batch, keys, plan.firstRun);
            WriteMeans(means, start, batch, keys);
        }
    }
    if (searching)
    {
        OutputFile capacities(directory / CAPACITY_TABLE);
        WriteRow(capacities, swept + CAPACITY_COLUMNS);
        for (const auto& series : allSeries)
        {
            WriteRow(capacities, series.point->values + DescribeCapacity(plan, series));
        }
        capacities.Commit();
    }
    means.Commit();
    runs.Commit();
    return swept;
}

std::vector<double>
CollectFigures(const Series::Batch& batch, const std::string& key)
{
    std::vector<double> figures;
    try
    {
        for (const auto& run : batch)
        {
            if (run.summary && run.summary->Has(key) && !std::isnan(run.summary->Get(key)))
            {
                figures.push_back(run.summary->Get(key));
            }
        }
    }
    catch (const LlmError&)
    {
        return {}; // The key holds text
    }
    return figures;
}

} // namespace ns3::llm
