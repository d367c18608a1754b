// SPDX-License-Identifier: GPL-2.0-only

// TLS and HTTP/2, over 10 ms each way on a link so fast that only round trips count.

#include "service-fixture.h"

#include "ns3/error-model.h"
#include "ns3/point-to-point-module.h"

#include <set>

using namespace ns3;

namespace
{

class Web : public ServiceTest
{
  protected:
    void Build(const char* transport, const char* http, bool tls, uint32_t serverCount = 1)
    {
        Config::SetDefault("ns3::LlmClient::Transport", StringValue(transport));
        Config::SetDefault("ns3::LlmClient::Http", StringValue(http));
        Config::SetDefault("ns3::LlmClient::Tls", BooleanValue(tls));
        // No slow start.
        Config::SetDefault("ns3::TcpSocket::InitialCwnd", UintegerValue(500));
        network = CreateObjectWithAttributes<LlmTopologyHelper>("LinkDelay",
                                                                StringValue("10ms"),
                                                                "LinkRate",
                                                                StringValue("100Gbps"),
                                                                "BottleneckRate",
                                                                StringValue("100Gbps"));
        network->Build(1, serverCount);
        for (uint32_t i = 0; i < serverCount; ++i)
        {
            AddServer(network->GetServerNodes().Get(i));
        }
        const auto target =
            serverCount == 1 ? servers.Get(0)
                             : LlmRouterHelper().Install(network->GetRouterNode(), servers).Get(0);
        client = AddClient(target, network->GetClientNodes().Get(0));
    }

    /// Whole round trips until the request had arrived at the server, less the way there.
    int64_t CountRoundTrips(size_t index) const
    {
        const auto& result = results.at(index);
        return ((*result.outcome.server.value().arrived - result.request.sendTime)
                    .GetMilliSeconds() -
                10) /
               20;
    }

    /// Calls `see` with the TCP payload of each packet that a node sends on its own link.
    void Watch(Ptr<Node> node, const std::function<void(uint32_t)>& see) const
    {
        constexpr uint32_t HEADER_BYTES = 2 + 20 + 32;
        network->GetLink(node).Get(0)->TraceConnectWithoutContext(
            "MacTx",
            Callback<void, Ptr<const Packet>>(
                [see](Ptr<const Packet> packet) { see(packet->GetSize() - HEADER_BYTES); }));
    }

    Ptr<LlmTopologyHelper> network;
    Ptr<LlmClient> client;
};

class WebOver : public Web, public testing::WithParamInterface<const char*>
{
};

INSTANTIATE_TEST_SUITE_P(, WebOver, testing::Values("tcp", "flow"));

TEST_P(WebOver, TlsCostsANewConnectionOneRoundTrip)
{
    Build(GetParam(), "1.1", true);
    SendAt(client, 0, 10, 2);
    SendAt(client, 200, 10, 2);
    Simulator::Run();
    EXPECT_EQ(CountRoundTrips(0), 2);
    EXPECT_EQ(CountRoundTrips(1), 0);
}

TEST_P(WebOver, ASecondOpenRequestNeedsNoHandshakeUnderHttp2)
{
    for (const auto& [http, roundTrips] : {std::pair{"1.1", 2}, {"2", 0}})
    {
        Build(GetParam(), http, true);
        SendAt(client, 0, 10, 100);
        SendAt(client, 200, 10, 2);
        Simulator::Run();
        EXPECT_EQ(CountRoundTrips(0), roundTrips) << http;
        EXPECT_EQ(results.at(1).outcome.receivedTokens, 100);
        Reset();
    }
}

TEST_P(WebOver, AFullHttp2ConnectionIsJoinedByAnother)
{
    Config::SetDefault("ns3::LlmHttp2::MaxStreams", UintegerValue(1));
    Build(GetParam(), "2", false);
    SendAt(client, 0, 10, 100);
    SendAt(client, 200, 10, 2);
    Simulator::Run();
    EXPECT_EQ(CountRoundTrips(0), 1);
}

TEST_P(WebOver, APromptBeyondTheWindowWaitsForUpdates)
{
    // 500 + 4 x 16,258 bytes fill 65,535 but for 3.
    for (const auto& [prompt, roundTrips] : {std::pair{16258, 1}, {16259, 2}})
    {
        Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(1 << 20));
        Build(GetParam(), "2", false);
        SendAt(client, 0, 1, 1);
        Simulator::Stop(Seconds(0.1));
        Simulator::Run();
        results.clear();
        SendAt(client, 0, prompt - 126, 1); // The first request's 504 bytes are not given back yet
        Simulator::Run();
        EXPECT_EQ(CountRoundTrips(0) + 1, roundTrips) << prompt;
        Reset();
    }
}

TEST_P(WebOver, ALongPromptMovesAWindowARoundTrip)
{
    Build(GetParam(), "2", false);
    SendAt(client, 0, 80'000, 1);
    SendAt(AddClient(servers.Get(0), client->GetNode()), 1000, 160'000, 1);
    Simulator::Run();
    // The longer one has 320,000 bytes more, which is five windows.
    EXPECT_EQ(CountRoundTrips(1) - CountRoundTrips(0), 5);
}

TEST_P(WebOver, ACancellationResetsItsStreamAlone)
{
    Build(GetParam(), "2", false);
    client->SetAttribute("Timeout", TimeValue(MilliSeconds(500)));
    SendAt(client, 0, 10, 1000);
    SendAt(client, 300, 10, 40);
    SendAt(client, 1000, 10, 1000);
    SendAt(client, 2000, 10, 1);
    Simulator::Run();
    EXPECT_EQ(results.at(0).outcome.reasonCode, LlmReason::TIMED_OUT);
    EXPECT_EQ(results.at(1).outcome.receivedTokens, 40);
    EXPECT_EQ(CountRoundTrips(3), 0) << "the connection outlives its last stream";
    EXPECT_LT(GetServer(0)->GetEngine()->GetStats().outputTokens, 150);
    ExpectServersEmpty();
}

TEST_F(Web, ATokenPaysForItsFrameAndItsRecord)
{
    Build("tcp", "2", true);
    std::multiset<uint32_t> sizes;
    Watch(network->GetServerNodes().Get(0), [&](uint32_t bytes) { sizes.insert(bytes); });
    SendAt(client, 0, 10, 12);
    Simulator::Run();
    EXPECT_EQ(sizes.count(267 + 9 + 22), 10) << "all but the first and the last";
}

TEST_F(Web, ARouterSpeaksTheClientsVersionToServersAndEndsTls)
{
    Build("tcp", "2", true, 2);
    std::multiset<uint32_t> sizes;
    Watch(network->GetServerNodes().Get(0), [&](uint32_t bytes) { sizes.insert(bytes); });
    SendAt(client, 0, 10, 12);
    Simulator::Run();
    EXPECT_EQ(sizes.count(267 + 9), 10);
}

TEST_F(Web, OneLossStallsEveryReplyUnderHttp2)
{
    for (const auto& [http, stalled] : {std::pair{"1.1", 1}, {"2", 4}})
    {
        Config::SetDefault("ns3::LlmClient::StallThreshold", TimeValue(MilliSeconds(25)));
        Build("tcp", http, false);
        for (int i = 0; i < 4; ++i)
        {
            SendAt(client, 0, 10, 100);
        }
        const auto loss = CreateObject<ReceiveListErrorModel>();
        loss->SetList({0});
        Simulator::Schedule(MilliSeconds(505), [&] {
            network->GetLink(client->GetNode())
                .Get(0)
                ->SetAttribute("ReceiveErrorModel", PointerValue(loss));
        });
        Simulator::Run();
        EXPECT_EQ(std::count_if(results.begin(),
                                results.end(),
                                [](const Result& result) { return result.outcome.stalls > 0; }),
                  stalled)
            << http;
        Reset();
    }
}

TEST_F(Web, AnUnknownVersionIsRefused)
{
    Build("tcp", "3", false);
    EXPECT_THROW(client->Send({}), LlmError);
}

} // namespace
