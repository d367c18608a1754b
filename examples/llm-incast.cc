// SPDX-License-Identifier: GPL-2.0-only

// Eight prefill servers finish their prompts at once, and all send the KV caches to one decode
// server. CUBIC fills the queue of its switch port and loses packets; DCTCP slows down when the
// port marks them. With a short queue, CUBIC's losses end in a timeout.

#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/llm-serving-module.h"

#include <iomanip>
#include <iostream>

using namespace ns3;

namespace
{

constexpr uint32_t PREFILL_SERVERS = 8;

void
Simulate(const std::string& tcp, const std::string& queue, const std::string& out)
{
    const auto name = tcp + "-" + queue;
    Config::SetDefault("ns3::TcpL4Protocol::SocketType",
                       TypeIdValue(tcp == "dctcp" ? TcpDctcp::GetTypeId() : TcpCubic::GetTypeId()));
    auto network = CreateObject<LlmTopologyHelper>();
    network->SetAttribute("FabricQueueSize", StringValue(queue));
    network->Build(1, PREFILL_SERVERS + 1);

    LlmServerHelper serverHelper;
    serverHelper.SetCostModel("linear", "StepTime", TimeValue(MilliSeconds(10)));
    ApplicationContainer prefill;
    for (uint32_t i = 0; i < PREFILL_SERVERS; ++i)
    {
        prefill.Add(serverHelper.Install(network->GetServerNodes().Get(i)));
    }
    const auto decode = serverHelper.Install(network->GetServerNodes().Get(PREFILL_SERVERS));
    const auto router = LlmRouterHelper().Install(network->GetRouterNode(), decode, prefill);

    auto workload = CreateObject<LlmSyntheticWorkload>();
    workload->AssignStreams(0);
    LlmClientHelper(router.Get(0)).Install(network->GetClientNodes(), workload);

    LlmStatsHelper stats(out + "/" + name);
    stats.SetAttribute("Label", StringValue(name));
    stats.InstallAll();
    Simulator::Run();
    const auto summary = stats.Finish();
    Simulator::Destroy();

    std::cout << std::fixed << std::setprecision(1) << name << ": a transfer takes "
              << summary.Get("mean_transfer_ms") << " ms on average and at most "
              << summary.Get("max_transfer_ms") << " ms; "
              << summary.GetText("link.server_down.drops") << " packets dropped, "
              << summary.GetText("link.server_down.marks") << " marked\n";
}

} // namespace

int
main(int argc, char* argv[])
{
    Config::SetDefault("ns3::LlmTopologyHelper::Network", StringValue("lan"));
    Config::SetDefault("ns3::LlmTopologyHelper::FabricRate", StringValue("10Gbps"));
    Config::SetDefault("ns3::LlmTopologyHelper::FabricEcnThreshold", StringValue("20p"));
    Config::SetDefault("ns3::LlmRouter::RoutingType", StringValue("round-robin"));
    Config::SetDefault("ns3::LlmPacedWorkload::Concurrency", UintegerValue(PREFILL_SERVERS));
    Config::SetDefault("ns3::LlmPacedWorkload::NumRequests", UintegerValue(PREFILL_SERVERS));
    Config::SetDefault("ns3::LlmSyntheticWorkload::PromptTokens", StringValue("8"));
    Config::SetDefault("ns3::LlmSyntheticWorkload::OutputTokens", StringValue("4"));
    Config::SetDefault("ns3::LlmServer::KvBytesPerToken", UintegerValue(131072));
    std::string out = "results/incast";
    CommandLine cmd(__FILE__);
    cmd.AddValue("out", "Folder for the results", out);
    cmd.Parse(argc, argv);

    for (const auto* queue : {"100p", "40p"})
    {
        Simulate("cubic", queue, out);
        Simulate("dctcp", queue, out);
    }
    return 0;
}
