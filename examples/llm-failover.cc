// SPDX-License-Identifier: GPL-2.0-only

// A router in front of three unlike servers. The fastest crashes at 20 s and is back at 40 s:
// replies that had begun there fail, waiting requests move on, and the router later finds it again.

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"

#include <array>
#include <iomanip>
#include <iostream>
#include <map>

using namespace ns3;

namespace
{

constexpr uint32_t SERVERS = 3;

/// For each 10 s of sending: replies from each server, then failures.
std::map<int64_t, std::array<uint32_t, SERVERS + 1>> g_counts;

void
Count(const LlmRequest& request, const LlmClientOutcome& outcome)
{
    const bool served = outcome.status == LlmStatus::COMPLETED && outcome.server;
    ++g_counts[request.sendTime.GetMilliSeconds() / 10000].at(
        served ? outcome.server->server.value_or(SERVERS) : SERVERS);
}

} // namespace

int
main(int argc, char* argv[])
{
    std::string out = "results/failover";
    CommandLine cmd(__FILE__);
    cmd.AddValue("out", "Folder for the results", out);
    cmd.Parse(argc, argv);

    auto network = CreateObject<LlmTopologyHelper>();
    network->Build(8, SERVERS);
    const auto& nodes = network->GetServerNodes();

    LlmServerHelper serverHelper;
    serverHelper.SetCostModel("gpu", "Gpu", StringValue("pro6000"));
    auto servers = serverHelper.Install(nodes.Get(0));
    serverHelper.SetCostModel("gpu", "Gpu", StringValue("rtx4090"));
    servers.Add(serverHelper.Install(nodes.Get(1)));
    serverHelper.SetScheduler("static");
    servers.Add(serverHelper.Install(nodes.Get(2)));

    LlmRouterHelper routerHelper;
    routerHelper.SetRouting("least-loaded");
    const auto router = routerHelper.Install(network->GetRouterNode(), servers);

    auto workload = CreateObject<LlmSyntheticWorkload>();
    workload->SetAttribute("Rate", DoubleValue(4));
    workload->SetAttribute("Duration", TimeValue(Seconds(60)));
    workload->AssignStreams(0);
    LlmClientHelper(router.Get(0)).Install(network->GetClientNodes(), workload);

    const auto fastest = DynamicCast<LlmServer>(servers.Get(0));
    Simulator::Schedule(Seconds(20), &LlmServer::Shutdown, fastest);
    Simulator::Schedule(Seconds(40), &LlmServer::Restart, fastest);

    Config::ConnectWithoutContext("/NodeList/*/ApplicationList/*/$ns3::LlmClient/Outcome",
                                  MakeCallback(&Count));
    LlmStatsHelper stats(out);
    stats.SetAttribute("Label", StringValue("failover"));
    stats.InstallAll();
    Simulator::Run();
    stats.Finish();

    std::cout << "sent from s  PRO 6000      4090    static    failed\n";
    for (const auto& [period, counts] : g_counts)
    {
        std::cout << std::setw(11) << period * 10;
        for (const uint32_t count : counts)
        {
            std::cout << std::setw(10) << count;
        }
        std::cout << "\n";
    }
    Simulator::Destroy();
    return 0;
}
