// SPDX-License-Identifier: GPL-2.0-only

#include "llm-interval.h"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace ns3::llm
{

MeanInterval
EstimateMean(const std::vector<double>& values)
{
    // Offsets from the first value make the spread of equal values exactly 0.
    const auto count = static_cast<double>(values.size());
    double offsets = 0;
    for (const double value : values)
    {
        offsets += value - values.front();
    }
    const double mean = values.front() + offsets / count;
    if (values.size() < 2)
    {
        return {mean, std::nullopt};
    }
    double squares = 0;
    for (const double value : values)
    {
        squares += (value - mean) * (value - mean);
    }
    // With long double, Boost throws as the library loads under Valgrind, which has no such type.
    namespace math = boost::math;
    using InDouble = math::policies::policy<math::policies::promote_double<false>>;
    const double t = quantile(math::students_t_distribution<double, InDouble>(count - 1), 0.975);
    return {mean, t * std::sqrt(squares / (count - 1) / count)};
}

} // namespace ns3::llm
