// SPDX-License-Identifier: GPL-2.0-only

// Stalls under tcp and udp when 2% of packets are lost each way, singly or in bursts, on a path of
// 50 ms one way. TCP holds back the tokens behind a lost one; each udp packet repeats them.
//
// Needs: flow-monitor

#include "llm-network-study.h"

#include "ns3/config.h"
#include "ns3/error-model.h"
#include "ns3/pointer.h"

using namespace ns3;

namespace
{

constexpr double LOSS_RATE = 0.02;

/// Bursts of 1 to 4 packets, so 2.5 on average.
void
LoseBursts(Ptr<NetDevice> device, int64_t& stream)
{
    const auto bursts = CreateObject<BurstErrorModel>();
    bursts->SetAttribute("ErrorRate", DoubleValue(LOSS_RATE / 2.5));
    bursts->SetAttribute("BurstSize", StringValue("ns3::UniformRandomVariable[Min=1|Max=4]"));
    stream += bursts->AssignStreams(stream);
    device->SetAttribute("ReceiveErrorModel", PointerValue(bursts));
}

void
RunCase(NetworkStudy& study, const std::string& transport, bool bursty)
{
    Config::SetDefault("ns3::LlmClient::Transport", StringValue(transport));
    const auto network = CreateObject<LlmTopologyHelper>();
    network->SetAttribute("LinkDelay", StringValue("50ms"));
    network->SetAttribute("LossRate", DoubleValue(bursty ? 0 : LOSS_RATE));
    network->Build(16);
    network->AssignStreams(1000);

    const auto& clients = network->GetClientNodes();
    int64_t stream = 2000;
    for (uint32_t i = 0; bursty && i < clients.GetN(); ++i)
    {
        const auto link = network->GetLink(clients.Get(i));
        LoseBursts(link.Get(0), stream);
        LoseBursts(link.Get(1), stream);
    }

    const auto label = transport + (bursty ? "-bursty" : "-random");
    if (const auto prefix = study.GetPcapPrefix(label); !prefix.empty())
    {
        network->EnablePcap(prefix);
    }
    study.Run(label, network->GetServerNodes().Get(0), clients, 50);
}

} // namespace

int
main(int argc, char* argv[])
{
    return NetworkStudy::Main("llm-loss", argc, argv, [](NetworkStudy& study) {
        for (const bool bursty : {false, true})
        {
            RunCase(study, "tcp", bursty);
            RunCase(study, "udp", bursty);
        }
        const auto& settings = study.GetResults().front().GetConfig();
        std::cout << "TCP's MinRto is "
                  << Time(settings.at("ns3::TcpSocketBase::MinRto").front()).GetMilliSeconds()
                  << " ms; --ns3::TcpSocketBase::MinRto=1s gives ns-3's own.\n\n";
    });
}
