// SPDX-License-Identifier: GPL-2.0-only

// The unchanged client and server over 802.11a: close to the access point, far from it, and close
// to it while two stations at the edge upload.
//
//   stations ))) access point ---- 10 ms ---- server
//
// Needs: wifi mobility applications flow-monitor

#include "llm-network-study.h"

#include "ns3/internet-stack-helper.h"
#include "ns3/ipv4-address-helper.h"
#include "ns3/ipv4-global-routing-helper.h"
#include "ns3/mobility-helper.h"
#include "ns3/on-off-helper.h"
#include "ns3/packet-sink-helper.h"
#include "ns3/point-to-point-helper.h"
#include "ns3/yans-wifi-helper.h"

#include <cmath>

using namespace ns3;

namespace
{

constexpr double EDGE_METRES = 50;

void
RunCase(NetworkStudy& study, const std::string& label, double metres, uint32_t uploaderCount)
{
    const auto server = CreateObject<Node>();
    const auto accessPoint = CreateObject<Node>();
    NodeContainer clients;
    clients.Create(4);
    NodeContainer uploaders;
    uploaders.Create(uploaderCount);
    const NodeContainer stations(clients, uploaders);

    // The stations stand around the access point.
    const auto positions = CreateObject<ListPositionAllocator>();
    positions->Add(Vector(0, 0, 0));
    for (uint32_t i = 0; i < stations.GetN(); ++i)
    {
        const double radius = i < clients.GetN() ? metres : EDGE_METRES;
        positions->Add(Vector(radius * std::cos(i), radius * std::sin(i), 0));
    }
    MobilityHelper mobility;
    mobility.SetPositionAllocator(positions);
    mobility.Install(NodeContainer(accessPoint, stations));

    YansWifiPhyHelper phy;
    phy.SetChannel(YansWifiChannelHelper::Default().Create());
    WifiHelper wifi;
    wifi.SetStandard(WIFI_STANDARD_80211a);
    WifiMacHelper mac;
    mac.SetType("ns3::ApWifiMac");
    auto radios = wifi.Install(phy, mac, accessPoint);
    mac.SetType("ns3::StaWifiMac");
    radios.Add(wifi.Install(phy, mac, stations));

    PointToPointHelper wire;
    wire.SetDeviceAttribute("DataRate", StringValue("1Gbps"));
    wire.SetChannelAttribute("Delay", StringValue("10ms"));
    const auto backhaul = wire.Install(server, accessPoint);

    InternetStackHelper internet;
    internet.InstallAll();
    const auto wired = Ipv4AddressHelper("10.0.0.0", "255.255.255.0").Assign(backhaul);
    Ipv4AddressHelper("10.0.1.0", "255.255.255.0").Assign(radios);
    Ipv4GlobalRoutingHelper::PopulateRoutingTables();
    wifi.AssignStreams(radios, 1000);
    internet.AssignStreams(NodeContainer::GetGlobal(), 2000);

    const InetSocketAddress sink(wired.GetAddress(0), 9);
    PacketSinkHelper("ns3::UdpSocketFactory", sink).Install(server);
    OnOffHelper upload("ns3::UdpSocketFactory", sink);
    upload.SetConstantRate(DataRate("7Mbps"), 1472);
    upload.Install(uploaders).Start(Seconds(0.5));

    if (const auto prefix = study.GetPcapPrefix(label); !prefix.empty())
    {
        phy.EnablePcap(prefix, radios.Get(0));
    }
    study.Run(label, server, clients, 8);
}

} // namespace

int
main(int argc, char* argv[])
{
    return NetworkStudy::Main("llm-wifi", argc, argv, [](NetworkStudy& study) {
        RunCase(study, "near", 5, 0);
        RunCase(study, "far", EDGE_METRES, 0);
        RunCase(study, "contended", 5, 2);
    });
}
