// SPDX-License-Identifier: GPL-2.0-only

// Two bursts and a straggler on three seats, a second a step, and three experiments on that trace.
// Static and dynamic batching hold every reply until its batch ends.

#include "llm-policy-study.h"

using namespace ns3;

namespace
{

using Trace = std::vector<PolicyStudy::Request>;

const Trace BURSTS{{0, 1, 5},
                   {0.2, 1, 3},
                   {0.4, 1, 8},
                   {0.6, 1, 2},
                   {5, 1, 4},
                   {5.2, 1, 6},
                   {5.4, 1, 3},
                   {5.6, 1, 7},
                   {12, 1, 5}};

template <typename... Attributes>
LlmServerHelper
MakeServer(const std::string& policy, Attributes... attributes)
{
    LlmServerHelper server;
    server.SetEngineAttribute("MaxBatch", UintegerValue(3));
    server.SetCostModel("linear", "StepTime", StringValue("1s"));
    server.SetScheduler(policy, attributes...);
    return server;
}

LlmServerHelper
MakeDynamic(const std::string& timeout)
{
    return MakeServer("dynamic",
                      "BatchTimeout",
                      StringValue(timeout),
                      "HoldReplies",
                      BooleanValue(true));
}

void
PrintHeading(const std::string& title)
{
    std::cout << '\n' << title << '\n' << std::setprecision(4);
    PolicyStudy::PrintRow("", "requests/s", "queue, s", "service, s", "slowest, s", "finish, s");
}

void
Print(const std::string& label, const PolicyStudy::Result& run)
{
    const auto& summary = run.summary;
    const double queue = summary.Get("mean_queue_ms") / 1e3;
    PolicyStudy::PrintRow(label,
                          summary.Get("request_throughput"),
                          queue,
                          summary.Get("mean_e2el_ms") / 1e3 - queue,
                          summary.Get("max_e2el_ms") / 1e3,
                          run.ListFinishTimes());
}

void
RunAll(PolicyStudy& study)
{
    const auto full =
        MakeServer("static", "WaitForFull", BooleanValue(true), "HoldReplies", BooleanValue(true));
    const auto continuous = MakeServer("continuous");

    PrintHeading("The trace");
    Print("static", study.Run("static", full, BURSTS));
    Print("dynamic", study.Run("dynamic", MakeDynamic("0.3s"), BURSTS));
    Print("continuous", study.Run("continuous", continuous, BURSTS));
    auto finer = continuous;
    finer.SetCostModel("linear", "StepTime", StringValue("0.2s"));
    auto trace = BURSTS;
    for (auto& request : trace)
    {
        request.outputTokens *= 5;
    }
    Print("continuous, 0.2s steps", study.Run("", finer, trace));

    PrintHeading("Arrivals squeezed together: the queue grows, the service does not");
    for (const int factor : {2, 10})
    {
        trace = BURSTS;
        for (auto& request : trace)
        {
            request.arrival /= factor;
        }
        Print("static, 1/" + std::to_string(factor), study.Run("", full, trace));
        Print("continuous, 1/" + std::to_string(factor), study.Run("", continuous, trace));
    }

    PrintHeading("The third reply has 40 tokens: under static everybody pays");
    trace = BURSTS;
    trace[2].outputTokens = 40;
    Print("static, long", study.Run("", full, trace));
    Print("continuous, long", study.Run("", continuous, trace));

    PrintHeading("The timeout of dynamic: too short, and batches leave half empty");
    for (const std::string timeout : {"0s", "0.1s", "0.3s", "0.5s", "1s"})
    {
        Print("dynamic, " + timeout, study.Run("", MakeDynamic(timeout), BURSTS));
    }
}

} // namespace

int
main(int argc, char* argv[])
{
    return PolicyStudy::Main("two-bursts", argc, argv, RunAll);
}
