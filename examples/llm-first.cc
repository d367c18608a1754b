// SPDX-License-Identifier: GPL-2.0-only

// A complete study: eight users, 20 ms away, share one GPU.

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"

#include <iostream>

using namespace ns3;

int
main(int argc, char* argv[])
{
    std::string out = "results/first";
    CommandLine cmd(__FILE__);
    cmd.AddValue("out", "Folder for the results", out);
    cmd.Parse(argc, argv);

    auto network = CreateObject<LlmTopologyHelper>();
    network->SetAttribute("LinkDelay", StringValue("20ms"));
    network->Build(8);

    LlmServerHelper serverHelper;
    serverHelper.SetScheduler("chunked", "TokenBudget", UintegerValue(512));
    serverHelper.SetCostModel("gpu",
                              "Gpu",
                              StringValue("rtx4090"),
                              "Model",
                              StringValue("llama-3.1-8b"));
    auto servers = serverHelper.Install(network->GetServerNodes());

    auto workload = CreateObject<LlmSyntheticWorkload>();
    workload->SetAttribute("Rate", DoubleValue(4));
    workload->SetAttribute("NumRequests", UintegerValue(100));
    workload->AssignStreams(0);
    LlmClientHelper(servers.Get(0)).Install(network->GetClientNodes(), workload);

    LlmStatsHelper stats(out);
    stats.InstallAll();
    Simulator::Run();
    std::cout << stats.Finish();
    Simulator::Destroy();
    return 0;
}
