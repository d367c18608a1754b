// SPDX-License-Identifier: GPL-2.0-only

// Tokens share a 10 Mb/s bottleneck with a bulk download. Under FIFO they wait in the queue that
// the download fills; FqCoDel gives each flow a queue of its own.
//
// Needs: applications flow-monitor

#include "llm-network-study.h"

#include "ns3/bulk-send-helper.h"
#include "ns3/config.h"
#include "ns3/inet-socket-address.h"
#include "ns3/ipv4.h"
#include "ns3/packet-sink-helper.h"

using namespace ns3;

namespace
{

void
RunCase(NetworkStudy& study, const std::string& label, const std::string& queueDisc, bool download)
{
    NodeContainer clients;
    clients.Create(4);
    const auto downloader = CreateObject<Node>();
    const auto server = CreateObject<Node>();
    const auto network = CreateObject<LlmTopologyHelper>();
    network->SetAttribute("BottleneckRate", StringValue("10Mbps"));
    network->SetAttribute("BottleneckQueueDisc", StringValue(queueDisc));
    network->Build(NodeContainer(clients, downloader), server);
    network->AssignStreams(1000);

    if (download)
    {
        const InetSocketAddress sink(downloader->GetObject<Ipv4>()->GetAddress(1, 0).GetLocal(), 9);
        PacketSinkHelper("ns3::TcpSocketFactory", sink).Install(downloader);
        BulkSendHelper sender("ns3::TcpSocketFactory", sink);
        sender.SetAttribute("SendSize", UintegerValue(1448));
        sender.Install(server);
    }
    if (const auto prefix = study.GetPcapPrefix(label); !prefix.empty())
    {
        network->EnablePcap(prefix);
    }
    study.Run(label, server, clients, 32);
}

} // namespace

int
main(int argc, char* argv[])
{
    // The download gets the sizes that the module's own sockets have anyway.
    Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(1448));
    Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(1 << 20));
    Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(1 << 20));
    return NetworkStudy::Main("llm-cross-traffic", argc, argv, [](NetworkStudy& study) {
        RunCase(study, "alone", "fifo", false);
        RunCase(study, "fifo", "fifo", true);
        RunCase(study, "fq-codel", "fq-codel", true);
    });
}
