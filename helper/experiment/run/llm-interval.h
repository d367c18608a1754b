// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_INTERVAL_H
#define LLM_INTERVAL_H

#include <optional>
#include <vector>

namespace ns3::llm
{

/// The mean of independent replications.
struct MeanInterval
{
    double mean{0};
    std::optional<double> halfWidth; ///< Of its 95% confidence interval; needs two values
};

/// Uses Student's t. There must be at least one value.
MeanInterval EstimateMean(const std::vector<double>& values);

} // namespace ns3::llm

#endif // LLM_INTERVAL_H
