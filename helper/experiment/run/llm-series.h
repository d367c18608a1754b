// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SERIES_H
#define LLM_SERIES_H

#include "../cli/llm-plan.h"
#include "llm-capacity-search.h"
#include "llm-run-queue.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

/// The runs of one policy at one point of a sweep.
struct Series
{
    /// The replications, in order.
    using Batch = std::vector<RunResult>;

    const Plan::Point* point{nullptr};
    std::string policy;
    std::map<double, Batch> batches;      ///< By rate in a search; otherwise one, at 0
    std::optional<CapacitySearch> search; ///< In a search
    bool failed{false};                   ///< A run failed, which ends a search
    size_t unfinishedRuns{0};             ///< Of the latest batch
};

} // namespace ns3::llm

#endif // LLM_SERIES_H
