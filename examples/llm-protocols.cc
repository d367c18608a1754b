// SPDX-License-Identifier: GPL-2.0-only

// HTTP/1.1, HTTP/2, QUIC and udp on a link like a poor cellular one: its rate and delay swing, and
// it loses 1% to 4% of the packets. Each of four clients has about six replies open, which share a
// connection under HTTP/2 and QUIC. llm-report draws the results.
//
// Needs: flow-monitor

#include "llm-network-study.h"

#include "ns3/boolean.h"
#include "ns3/config.h"

#include <fstream>

using namespace ns3;

namespace
{

/// Eight seconds, which repeat. The figures are invented.
constexpr auto LINK_TRACE = "time_s,rate_mbps,delay_ms,loss\n"
                            "0,20,40,0.01\n"
                            "2,10,50,0.02\n"
                            "4,4,80,0.04\n"
                            "6,10,50,0.02\n";

void
RunCase(NetworkStudy& study, const std::string& label, const char* transport, const char* http)
{
    Config::SetDefault("ns3::LlmClient::Transport", StringValue(transport));
    Config::SetDefault("ns3::LlmClient::Http", StringValue(http));
    Config::SetDefault("ns3::LlmClient::Tls", BooleanValue(true));

    const auto trace = study.GetFolder(label) + "/link.csv";
    std::ofstream(trace) << LINK_TRACE;
    const auto network = CreateObject<LlmTopologyHelper>();
    network->SetAttribute("LinkTrace", StringValue(trace));
    network->SetAttribute("LinkTracePeriod", TimeValue(Seconds(8)));
    network->Build(4);
    network->AssignStreams(1000);
    if (const auto prefix = study.GetPcapPrefix(label); !prefix.empty())
    {
        network->EnablePcap(prefix);
    }
    study.Run(label, network->GetServerNodes().Get(0), network->GetClientNodes(), 200);
}

} // namespace

int
main(int argc, char* argv[])
{
    return NetworkStudy::Main("llm-protocols", argc, argv, [](NetworkStudy& study) {
        RunCase(study, "http-1.1", "tcp", "1.1");
        RunCase(study, "http-2", "tcp", "2");
        RunCase(study, "quic", "quic", "1.1");
        RunCase(study, "udp", "udp", "1.1");
    });
}
