// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SWEEP_TABLES_H
#define LLM_SWEEP_TABLES_H

#include "../cli/llm-plan.h"
#include "llm-interval.h"
#include "llm-series.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

/// The files that WriteTables makes.
std::vector<std::string> GetTableNames(const Plan& plan);

/// Writes sweep.csv, sweep-means.csv and, for a search, capacity.csv.
/// @return the names of the columns of the swept settings
std::vector<std::string> WriteTables(const Plan& plan,
                                     const std::vector<Series>& allSeries,
                                     const std::filesystem::path& directory);

/// The figure from each run that has one.
std::vector<double> CollectFigures(const Series::Batch& batch, const std::string& key);

} // namespace ns3::llm

#endif // LLM_SWEEP_TABLES_H
