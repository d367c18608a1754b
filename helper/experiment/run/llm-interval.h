// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_INTERVAL_H
#define LLM_INTERVAL_H

#include <optional>
#include <string>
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

/// As above, for values that are correlated with their neighbours, by the method of batch means.
/// There is no interval if the series is too short for its correlation.
MeanInterval EstimateMeanOfSeries(const std::vector<double>& values);

/// A mean whose interval keeps to what the figure can be.
struct BoundedMean
{
    struct Interval
    {
        double low{0};
        double high{0};
        bool cut{false}; ///< By a bound
    };

    double mean{0};
    std::optional<Interval> interval;
};

/// The true mean is within the bounds, so cutting its interval there costs no coverage.
BoundedMean Bound(const MeanInterval& estimate, double least, double most);

/// For a difference between two values of a summary's figure.
BoundedMean BoundDifference(const MeanInterval& estimate, const std::string& key);

/// Whether a summary's figure is from 0 to 1.
bool IsShare(const std::string& key);

} // namespace ns3::llm

#endif // LLM_INTERVAL_H
