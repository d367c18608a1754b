// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_DISTRIBUTION_H
#define LLM_DISTRIBUTION_H

#include <string>
#include <vector>

namespace ns3
{
class LlmSummary;
}

namespace ns3::llm
{

class GapHistogram;

/// The figures that a summary gives of one kind of time, in milliseconds; NaN for no values.
struct Distribution
{
    /// Exact, with NumPy's percentiles. Reorders the values.
    static Distribution Of(std::vector<double>& milliseconds);

    /// Of gaps in time steps.
    static Distribution Of(const GapHistogram& gaps);

    /// Sets the keys PREFIXmean_METRIC_ms and so on.
    void AddTo(LlmSummary& summary, const std::string& prefix, const std::string& metric) const;

    double mean;
    double median;
    double p90;
    double p95;
    double p99;
    double max;
};

} // namespace ns3::llm

#endif // LLM_DISTRIBUTION_H
