// SPDX-License-Identifier: GPL-2.0-only

// Two GPUs either serve whole requests each, or one prefills and the other decodes. The split
// spares replies the pauses that others' prompts cause, but each KV cache must cross the fabric.
// This finds the fabric rate below which the split has the worse mean end-to-end latency.

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"

#include <cmath>
#include <iomanip>
#include <iostream>

using namespace ns3;

namespace
{

LlmSummary
Simulate(bool split, double fabricGbps, const std::string& out)
{
    auto network = CreateObject<LlmTopologyHelper>();
    network->SetAttribute("FabricRate",
                          StringValue(std::to_string(std::llround(fabricGbps * 1000)) + "Mbps"));
    network->Build(8, 2);

    const LlmServerHelper serverHelper;
    const auto servers = serverHelper.Install(network->GetServerNodes());
    const LlmRouterHelper routerHelper;
    const auto router =
        split ? routerHelper.Install(network->GetRouterNode(), {servers.Get(1)}, {servers.Get(0)})
              : routerHelper.Install(network->GetRouterNode(), servers);

    auto workload = CreateObject<LlmSyntheticWorkload>();
    workload->AssignStreams(0);
    LlmClientHelper(router.Get(0)).Install(network->GetClientNodes(), workload);

    LlmStatsHelper stats(out);
    stats.SetAttribute("Label", StringValue(split ? "split" : "co-located"));
    stats.InstallAll();
    Simulator::Run();
    auto summary = stats.Finish();
    Simulator::Destroy();
    return summary;
}

} // namespace

int
main(int argc, char* argv[])
{
    Config::SetDefault("ns3::LlmClient::Transport", StringValue("flow"));
    Config::SetDefault("ns3::LlmPacedWorkload::Rate", DoubleValue(5));
    Config::SetDefault("ns3::LlmPacedWorkload::NumRequests", UintegerValue(1000));
    Config::SetDefault("ns3::LlmSyntheticWorkload::PromptTokens", StringValue("2048"));
    Config::SetDefault("ns3::LlmSyntheticWorkload::OutputTokens", StringValue("256"));
    Config::SetDefault("ns3::LlmGpuCostModel::Gpu", StringValue("pro6000"));
    std::string out = "results/disaggregation";
    CommandLine cmd(__FILE__);
    cmd.AddValue("out", "Folder for the results at 100 Gb/s", out);
    cmd.Parse(argc, argv);

    double fast = 100;
    double slow = 1;
    const auto together = Simulate(false, fast, out + "/co-located");
    const auto split = Simulate(true, fast, out + "/split");
    LlmSummary::PrintTable(std::cout, {together, split});

    const double target = together.Get("mean_e2el_ms");
    if (split.Get("mean_e2el_ms") >= target)
    {
        std::cout << "\nThe split loses even at " << fast << " Gb/s.\n";
        return 0;
    }
    std::cout << std::fixed << std::setprecision(1)
              << "\nMean end-to-end latency, co-located: " << target << " ms\n";
    while (fast / slow > 1.02)
    {
        const double rate = std::sqrt(fast * slow);
        const auto summary = Simulate(true, rate, "");
        const double latency = summary.Get("mean_e2el_ms");
        std::cout << "  split at " << std::setw(4) << rate << " Gb/s: " << latency << " ms\n";
        (latency < target && summary.Get("failed") == 0 ? fast : slow) = rate;
    }
    std::cout << "The split wins down to about " << fast << " Gb/s.\n";
    return 0;
}
