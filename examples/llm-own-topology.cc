// SPDX-License-Identifier: GPL-2.0-only

// A script with its own topology and flag, and all that llm-sim does: users behind a satellite.
// Try --sweep=satelliteDelay:15ms,300ms --runs=5, or --findCapacity --slo=ttft:2s.

#include "ns3/internet-stack-helper.h"
#include "ns3/ipv4-address-helper.h"
#include "ns3/llm-serving-module.h"
#include "ns3/point-to-point-helper.h"

using namespace ns3;

int
main(int argc, char* argv[])
{
    Time delay = MilliSeconds(300);
    DataRate rate("5Mbps");

    LlmExperimentHelper experiment("Compares policies for users behind a satellite link.");
    experiment.AddFlag("satelliteDelay", "One-way delay of the satellite link.", &delay);
    experiment.AddFlag("satelliteRate", "Its data rate.", &rate);
    experiment.SetDefault("policy", "static,chunked");
    experiment.SetDefault("numRequests", "50");

    experiment.SetScenario([&](const LlmExperimentHelper::Run& run) {
        NodeContainer nodes(2);
        InternetStackHelper().Install(nodes);
        PointToPointHelper link;
        link.SetChannelAttribute("Delay", TimeValue(delay));
        link.SetDeviceAttribute("DataRate", DataRateValue(rate));
        Ipv4AddressHelper("10.0.0.0", "255.255.255.0").Assign(link.Install(nodes));

        const auto server = LlmServerHelper().Install(nodes.Get(0));
        LlmClientHelper(server.Get(0)).Install(nodes.Get(1), run.workload);
    });
    return experiment.Main(argc, argv);
}
