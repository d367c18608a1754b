// SPDX-License-Identifier: GPL-2.0-only

// Phones on LTE, with the server at the edge of the mobile network or in a distant cloud.
//
//   phones ))) base station ---- packet gateway ---- 1 ms or 40 ms ---- server
//
// Needs: lte mobility flow-monitor

#include "llm-network-study.h"

#include "ns3/config.h"
#include "ns3/internet-stack-helper.h"
#include "ns3/ipv4-static-routing-helper.h"
#include "ns3/lte-helper.h"
#include "ns3/mobility-helper.h"
#include "ns3/point-to-point-epc-helper.h"
#include "ns3/point-to-point-helper.h"

using namespace ns3;

namespace
{

void
SetDefaultRoute(Ptr<Node> node, Ipv4Address gateway)
{
    Ipv4StaticRoutingHelper()
        .GetStaticRouting(node->GetObject<Ipv4>())
        ->SetDefaultRoute(gateway, 1);
}

void
RunCase(NetworkStudy& study, const std::string& label, Time delay)
{
    const auto lte = CreateObject<LteHelper>();
    const auto core = CreateObject<PointToPointEpcHelper>();
    lte->SetEpcHelper(core);

    const auto server = CreateObject<Node>();
    const auto baseStation = CreateObject<Node>();
    NodeContainer phones;
    phones.Create(3);
    InternetStackHelper internet;
    internet.Install(NodeContainer(server, phones));

    PointToPointHelper wire;
    wire.SetDeviceAttribute("DataRate", StringValue("10Gbps"));
    wire.SetChannelAttribute("Delay", TimeValue(delay));
    const auto link = wire.Install(server, core->GetPgwNode());
    SetDefaultRoute(server, Ipv4AddressHelper("1.0.0.0", "255.0.0.0").Assign(link).GetAddress(1));

    MobilityHelper mobility;
    mobility.SetPositionAllocator("ns3::GridPositionAllocator", "DeltaX", DoubleValue(200));
    mobility.Install(NodeContainer(baseStation, phones));
    const auto cell = lte->InstallEnbDevice(baseStation);
    const auto radios = lte->InstallUeDevice(phones);
    core->AssignUeIpv4Address(radios);
    for (auto phone = phones.Begin(); phone != phones.End(); ++phone)
    {
        SetDefaultRoute(*phone, core->GetUeDefaultGatewayAddress());
    }
    lte->Attach(radios, cell.Get(0));
    lte->AssignStreams(NetDeviceContainer(cell, radios), 1000);

    if (const auto prefix = study.GetPcapPrefix(label); !prefix.empty())
    {
        wire.EnablePcap(prefix, link.Get(0));
    }
    study.Run(label, server, phones, 8);
}

} // namespace

int
main(int argc, char* argv[])
{
    // The default of 10 KB would drop part of a prompt's first flight.
    Config::SetDefault("ns3::LteRlcUm::MaxTxBufferSize", UintegerValue(1 << 20));
    return NetworkStudy::Main("llm-lte", argc, argv, [](NetworkStudy& study) {
        RunCase(study, "edge", MilliSeconds(1));
        RunCase(study, "cloud", MilliSeconds(40));
    });
}
