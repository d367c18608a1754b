// SPDX-License-Identifier: GPL-2.0-only

#include "helper/experiment/run/llm-interval.h"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>
#include <random>

namespace ns3::llm
{
namespace
{

constexpr int TRIALS = 400;

struct Coverage
{
    int given{0};
    int covered{0};
};

/// The waits in an M/M/1 queue less those in an M/D/1 queue with the same arrivals. With a mean
/// service of 1, Pollaczek and Khinchine give a mean difference of load / (2 (1 - load)).
Coverage
CompareQueues(double load, size_t requests)
{
    std::mt19937_64 random(1);
    std::exponential_distribution<double> exponential;
    Coverage coverage;
    for (int trial = 0; trial < TRIALS; ++trial)
    {
        std::vector<double> differences;
        for (double varied = 0, fixed = 0; differences.size() < requests;)
        {
            const double gap = exponential(random) / load;
            varied = std::max(0.0, varied + exponential(random) - gap);
            fixed = std::max(0.0, fixed + 1 - gap);
            differences.push_back(varied - fixed);
        }
        if (const auto [mean, half] = EstimateMeanOfSeries(differences); half)
        {
            ++coverage.given;
            coverage.covered += std::abs(mean - load / (2 * (1 - load))) <= *half ? 1 : 0;
        }
    }
    return coverage;
}

TEST(BatchMeans, CoverTheDifferenceBetweenTwoQueues)
{
    for (const auto& [load, requests] : {std::pair{0.3, 2000}, {0.5, 4000}, {0.7, 10'000}})
    {
        const auto [given, covered] = CompareQueues(load, requests);
        EXPECT_GT(given, 0.9 * TRIALS) << load;
        // 95%, within four standard errors
        EXPECT_NEAR(covered, 0.95 * given, 4 * std::sqrt(0.95 * 0.05 * given)) << load;
    }
}

TEST(BatchMeans, GiveNoIntervalForARunThatIsShortForItsQueue)
{
    EXPECT_EQ(CompareQueues(0.3, 100).given, 0);
    // The queue takes some 1,500 requests to forget its state.
    EXPECT_LT(CompareQueues(0.95, 1000).given, 0.05 * TRIALS);
}

TEST(BoundedMeans, KeepToWhatAFigureCanBe)
{
    const auto share = Bound({0.9, 0.3}, 0, 1).interval.value();
    EXPECT_DOUBLE_EQ(share.low, 0.6);
    EXPECT_EQ(share.high, 1);
    EXPECT_EQ(BoundDifference({-0.5, 2}, "slo_attainment").interval->low, -1);
    EXPECT_EQ(BoundDifference({-0.5, 2}, "mean_ttft_ms").interval->low, -2.5);
}

} // namespace
} // namespace ns3::llm
