// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SAMPLE_H
#define LLM_SAMPLE_H

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace ns3::llm
{

inline double
Mean(const std::vector<double>& values)
{
    return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

inline double
StandardDeviation(const std::vector<double>& values)
{
    const double mean = Mean(values);
    double squares = 0;
    for (const double value : values)
    {
        squares += (value - mean) * (value - mean);
    }
    return std::sqrt(squares / (values.size() - 1));
}

/// As NumPy's default.
inline double
Percentile(std::vector<double> values, double percent)
{
    std::sort(values.begin(), values.end());
    const double position = (values.size() - 1) * percent / 100;
    const double below = values[std::floor(position)];
    return below + (values[std::ceil(position)] - below) * (position - std::floor(position));
}

} // namespace ns3::llm

#endif // LLM_SAMPLE_H
