// SPDX-License-Identifier: GPL-2.0-only

// One server takes a large background load without packets, while two clients of interest use real
// TCP over links that lose packets. The table compares the two groups.

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"
#include "ns3/network-module.h"

#include <iostream>
#include <string>

using namespace ns3;

namespace
{

Ptr<LlmWorkload>
MakeWorkload(double rate, int64_t stream)
{
    auto workload = CreateObject<LlmSyntheticWorkload>();
    workload->SetAttribute("Rate", DoubleValue(rate));
    workload->SetAttribute("Duration", TimeValue(Minutes(5)));
    workload->AssignStreams(stream);
    return workload;
}

void
Simulate(const std::string& out)
{
    constexpr uint32_t observed = 2;
    auto network = CreateObject<LlmTopologyHelper>();
    network->Build(observed + 1000);

    NodeContainer observedNodes;
    NodeContainer backgroundNodes;
    for (uint32_t i = 0; i < network->GetClientNodes().GetN(); ++i)
    {
        (i < observed ? observedNodes : backgroundNodes).Add(network->GetClientNodes().Get(i));
    }
    for (uint32_t i = 0; i < observed; ++i)
    {
        auto loss = CreateObject<RateErrorModel>();
        loss->SetUnit(RateErrorModel::ERROR_UNIT_PACKET);
        loss->SetRate(0.02);
        loss->AssignStreams(i);
        const auto device = network->GetLink(observedNodes.Get(i)).Get(0);
        device->SetAttribute("ReceiveErrorModel", PointerValue(loss));
    }

    LlmServerHelper serverHelper;
    serverHelper.SetCostModel("linear",
                              "StepTime",
                              StringValue("7ms"),
                              "SeqTime",
                              StringValue("30us"),
                              "PrefillTokenTime",
                              StringValue("20us"));
    const auto server = serverHelper.Install(network->GetServerNodes());

    // One helper for both groups, so that every client has its own number.
    LlmClientHelper clientHelper(server.Get(0));
    clientHelper.SetAttribute("Transport", StringValue("tcp"));
    const auto observedClients = clientHelper.Install(observedNodes, MakeWorkload(0.2, 1000));
    clientHelper.SetAttribute("Transport", StringValue("flow"));
    const auto backgroundClients = clientHelper.Install(backgroundNodes, MakeWorkload(40, 2000));

    LlmStatsHelper observedStats(out + "/observed");
    observedStats.SetAttribute("Label", StringValue("observed"));
    observedStats.Install(server);
    observedStats.Install(observedClients);
    LlmStatsHelper backgroundStats(out + "/background");
    backgroundStats.SetAttribute("Label", StringValue("background"));
    backgroundStats.Install(server);
    backgroundStats.Install(backgroundClients);

    Simulator::Run();
    LlmSummary::PrintTable(std::cout, {observedStats.Finish(), backgroundStats.Finish()});
    Simulator::Destroy();
}

} // namespace

int
main(int argc, char* argv[])
{
    std::string out = "results/mixed-fidelity";
    CommandLine cmd(__FILE__);
    cmd.AddValue("out", "Folder for the results", out);
    cmd.Parse(argc, argv);
    try
    {
        Simulate(out);
    }
    catch (const LlmError& error)
    {
        std::cerr << "error: " << error.what() << "\n";
        return 1;
    }
    return 0;
}
