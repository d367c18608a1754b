// SPDX-License-Identifier: GPL-2.0-only

#include "model/stats/llm-load-history.h"

#include "ns3/simulator.h"

#include <cmath>
#include <gtest/gtest.h>
#include <random>

namespace ns3::llm
{
namespace
{

/// Completed requests of ten tokens. Times are seconds.
struct History : LoadHistory
{
    History()
    {
        Simulator::Run(); // Until then ns-3 keeps a list of every Time
    }

    void Serve(double sent, double started, double ended, bool measured = true)
    {
        LlmClientOutcome outcome;
        outcome.status = LlmStatus::COMPLETED;
        outcome.receivedTokens = 10;
        auto& server = outcome.server.emplace();
        server.scheduled = Seconds(started);
        server.finished = Seconds(ended - downlink);
        request.sendTime = Seconds(sent);
        Add(request, outcome, Seconds(ended), measured);
    }

    double Get(const char* key) const
    {
        LlmSummary summary;
        summary.Set("p95_e2el_ms", 0.0);
        AddTo(summary);
        return summary.Get(key);
    }

    LlmRequest request;
    double downlink{0};
};

/// How many of 100 G/M/1 queues at this load are marked. A shape of 1 gives Poisson arrivals.
int
CountSaturated(double load, int requests, double shape = 1)
{
    std::mt19937 random(3);
    std::exponential_distribution<> service;
    std::gamma_distribution<> gap(shape, 1 / shape / load);
    int marked = 0;
    for (int run = 0; run < 100; ++run)
    {
        History history;
        double now = 0;
        double free = 0;
        for (int i = 0; i < requests; ++i)
        {
            now += gap(random);
            const double start = std::max(free, now);
            free = start + service(random);
            history.Serve(now, start, free);
        }
        marked += history.Get("saturated") != 0 ? 1 : 0;
    }
    return marked;
}

TEST(LoadHistory, TellsOverloadFromABusyQueue)
{
    EXPECT_EQ(CountSaturated(0.5, 200), 0);
    EXPECT_EQ(CountSaturated(0.8, 2000), 0);
    EXPECT_EQ(CountSaturated(0.8, 2000, 0.2), 0);
    EXPECT_LE(CountSaturated(0.9, 2000), 1);
    EXPECT_EQ(CountSaturated(1.2, 4000), 100);
    EXPECT_GE(CountSaturated(3, 200), 99);
}

TEST(LoadHistory, IgnoresABacklogThatDoesNotGrow)
{
    History closedLoop;
    History allAtOnce;
    for (int i = 0; i < 1000; ++i)
    {
        closedLoop.Serve(std::max(i - 200, 0), i, i + 1);
        allAtOnce.Serve(0, i, i + 1);
    }
    for (const auto* history : {&closedLoop, &allAtOnce})
    {
        EXPECT_EQ(history->Get("saturated"), 0);
        EXPECT_NEAR(history->Get("steady_request_throughput"), 1, 1e-6);
    }
}

TEST(LoadHistory, SeesWorkPileUpInServiceAndOnTheWayBack)
{
    History inService;
    History onDownlink;
    for (int i = 0; i < 4000; ++i)
    {
        inService.Serve(i, i, 1.25 * i + 1);
        onDownlink.downlink = 0.25 * i;
        onDownlink.Serve(i, i, 1.25 * i + 1);
    }
    for (const auto* history : {&inService, &onDownlink})
    {
        EXPECT_EQ(history->Get("saturated"), 1);
        EXPECT_NEAR(history->Get("backlog_growth"), 1 - 1 / 1.25, 1e-3);
    }
}

TEST(LoadHistory, ARampOrARisingRateIsNoOverload)
{
    History ramp;
    History risingRate;
    for (int i = 0; i < 4000; ++i)
    {
        ramp.Serve(i, i, i + 5000);
        const double sent = 60 * std::sqrt(i);
        risingRate.Serve(sent, sent, sent + 200);
    }
    EXPECT_EQ(ramp.Get("saturated"), 0);
    EXPECT_TRUE(std::isnan(ramp.Get("steady_request_throughput")));
    EXPECT_EQ(risingRate.Get("saturated"), 0);
}

TEST(LoadHistory, SteadyThroughputLeavesOutRampAndDrain)
{
    // Two conversations a second, of three turns of 10 s with 20 s between them.
    History history;
    for (int i = 0; i <= 400; ++i)
    {
        history.request.conversation = i;
        for (uint32_t turn = 0; turn < 3; ++turn)
        {
            history.request.turn = turn;
            const double sent = i / 2.0 + 30 * turn;
            history.Serve(sent, sent, sent + 10);
        }
    }
    EXPECT_NEAR(history.Get("time_scale"), 70, 1e-6);
    EXPECT_NEAR(history.Get("steady_start_s"), 70, 1e-6);
    EXPECT_NEAR(history.Get("steady_end_s"), 200, 1e-6);
    EXPECT_NEAR(history.Get("steady_request_throughput"), 6, 1e-6);
    EXPECT_NEAR(history.Get("steady_output_throughput"), 60, 1e-5);
}

TEST(LoadHistory, WorkOfTheWarmupStillCountsAsOpen)
{
    History history;
    for (int i = 0; i < 1000; ++i)
    {
        history.Serve(i, i, i + 400, i >= 500);
    }
    EXPECT_NEAR(history.Get("offered_duration"), 499, 1e-6);
    EXPECT_NEAR(history.Get("backlog_growth"), 0, 1e-3);
}

} // namespace
} // namespace ns3::llm
