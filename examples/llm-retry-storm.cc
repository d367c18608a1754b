// SPDX-License-Identifier: GPL-2.0-only

// A retry storm. The server can complete 8 requests a second and is asked for 6, except for ten
// seconds of 20. Users give up after 6 s. Without retries, service recovers soon after the spike.
// With them, each failure brings more load, the server spends its time on requests that time out
// half-way, and it never recovers. A short queue, which turns requests away at once, ends that.

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"

#include <array>
#include <iomanip>
#include <iostream>

using namespace ns3;

namespace
{

constexpr int64_t PERIOD_S = 20;

/// Completions in each period.
std::array<uint32_t, 7> g_completed;

void
Count(const LlmRequest& /*request*/, const LlmClientOutcome& outcome)
{
    const auto period = static_cast<std::size_t>(Simulator::Now().GetSeconds() / PERIOD_S);
    if (outcome.status == LlmStatus::COMPLETED && period < g_completed.size())
    {
        ++g_completed.at(period);
    }
}

void
Run(const std::string& out, const std::string& name, uint32_t retries, uint32_t maxQueue)
{
    LlmServerHelper serverHelper;
    serverHelper.SetCostModel("linear", "StepTime", TimeValue(MilliSeconds(20)));
    serverHelper.SetEngineAttribute("MaxBatch", UintegerValue(16));
    serverHelper.SetEngineAttribute("MaxQueue", UintegerValue(maxQueue));
    const auto servers = serverHelper.Install(CreateObject<Node>());

    auto workload = CreateObject<LlmSyntheticWorkload>();
    workload->SetAttribute("RateSchedule", StringValue("0s:6,40s:20,50s:6,140s:0"));
    workload->SetAttribute("PromptTokens", UintegerValue(100));
    workload->SetAttribute("OutputTokens", UintegerValue(100));
    const int64_t stream = workload->AssignStreams(0);

    LlmClientHelper clientHelper(servers.Get(0));
    clientHelper.SetAttribute("Timeout", TimeValue(Seconds(6)));
    clientHelper.SetAttribute("MaxRetries", UintegerValue(retries));
    NodeContainer users;
    users.Create(32);
    LlmClientHelper::AssignStreams(clientHelper.Install(users, workload), stream);

    g_completed = {};
    Config::ConnectWithoutContext("/NodeList/*/ApplicationList/*/$ns3::LlmClient/Outcome",
                                  MakeCallback(&Count));
    LlmStatsHelper stats(out + "/" + name);
    stats.SetAttribute("Label", StringValue(name));
    stats.InstallAll();
    Simulator::Run();
    const auto summary = stats.Finish();
    Simulator::Destroy();

    std::cout << std::left << std::setw(20) << name << std::right;
    for (const uint32_t count : g_completed)
    {
        std::cout << std::setw(7) << static_cast<double>(count) / PERIOD_S;
    }
    std::cout << std::setw(9) << summary.GetText("retries") << "\n";
}

} // namespace

int
main(int argc, char* argv[])
{
    std::string out = "results/retry-storm";
    CommandLine cmd(__FILE__);
    cmd.AddValue("out", "Folder for the results", out);
    cmd.Parse(argc, argv);

    std::cout << std::fixed << std::setprecision(1) << "completed a second,\nfrom second         ";
    for (std::size_t period = 0; period < g_completed.size(); ++period)
    {
        std::cout << std::setw(7) << period * PERIOD_S;
    }
    std::cout << "  retries\n";
    Run(out, "no-retries", 0, 0);
    Run(out, "retries", 3, 0);
    Run(out, "retries-short-queue", 3, 16);
    return 0;
}
