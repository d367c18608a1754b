// SPDX-License-Identifier: GPL-2.0-only

// What a user sees of a run besides its results: packets, reason codes and open ports.

#include "service-fixture.h"

#include "ns3/internet-module.h"
#include "ns3/point-to-point-module.h"

using namespace ns3;

namespace
{

class Diagnostics : public ServiceTest
{
  protected:
    static void SetUpTestSuite()
    {
        Packet::EnablePrinting();
    }

    Diagnostics()
    {
        devices = PointToPointHelper().Install(nodes);
        InternetStackHelper().Install(nodes);
        Ipv4AddressHelper("10.0.0.0", "255.255.255.0").Assign(devices);
    }

    Ptr<LlmClient> AddClientOver(const std::string& transport, Ptr<LlmServer> server)
    {
        const auto client = AddClient(server, nodes.Get(0));
        client->SetAttribute("Transport", StringValue(transport));
        return client;
    }

    NodeContainer nodes{2};
    NetDeviceContainer devices;
};

class OverPackets : public Diagnostics, public testing::WithParamInterface<const char*>
{
};

TEST_P(OverPackets, PrintedPacketsShowTheMessages)
{
    std::string printed;
    Config::ConnectWithoutContext("/NodeList/*/DeviceList/*/$ns3::PointToPointNetDevice/MacTx",
                                  Callback<void, Ptr<const Packet>>([&](Ptr<const Packet> packet) {
                                      printed += packet->ToString();
                                  }));
    SendAt(AddClientOver(GetParam(), AddServer(nodes.Get(1))), 0, 1000, 2);
    Simulator::Run();
    for (const char* text : {"prompt=1000 max_tokens=2 bytes=4500",
                             "tokens first=0 count=1 bytes=767",
                             "end=completed"})
    {
        EXPECT_NE(printed.find(text), std::string::npos) << text << " is not in " << printed;
    }
}

TEST_P(OverPackets, AReasonCodeCrossesTheWire)
{
    const auto server = AddServer(nodes.Get(1));
    server->GetEngine()->SetAttribute("ContextLength", UintegerValue(10));
    SendAt(AddClientOver(GetParam(), server), 0, 100, 2);
    Simulator::Run();
    EXPECT_EQ(results.at(0).outcome.reasonCode, LlmReason::TOO_LONG);
}

INSTANTIATE_TEST_SUITE_P(, OverPackets, testing::Values("tcp", "udp", "quic"));

TEST_F(Diagnostics, AServerListensOnlyOnItsTransports)
{
    const auto server = AddServer(nodes.Get(1));
    server->SetAttribute("Transports", StringValue("ns3::LlmFlowTransport, udp:9"));
    SendAt(AddClientOver("flow", server), 0, 1, 1);
    SendAt(AddClientOver("tcp", server), 5000, 1, 1);
    SendAt(AddClientOver("udp", server), 10000, 1, 1);
    const auto toOwnPort = AddClientOver("udp", server);
    toOwnPort->SetAttribute("Remote", AddressValue(InetSocketAddress("10.0.0.2", 9)));
    SendAt(toOwnPort, 15000, 1, 1);
    Simulator::Run();
    std::vector<LlmReason> codes;
    for (const auto& result : results)
    {
        codes.push_back(result.outcome.reasonCode);
    }
    EXPECT_EQ(codes,
              (std::vector{LlmReason::NONE,
                           LlmReason::CONNECTION_FAILED,
                           LlmReason::CONNECTION_FAILED,
                           LlmReason::NONE}));
}

TEST_F(Diagnostics, BadTransportsAreRefused)
{
    for (const char* transports : {"", "tcp,tcp:9", "sctp", "tcp:65536", "tcp:x"})
    {
        const auto server = AddServer();
        server->SetAttribute("Transports", StringValue(transports));
        EXPECT_THROW(server->Restart(), LlmError) << transports;
    }
}

} // namespace
