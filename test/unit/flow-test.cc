// SPDX-License-Identifier: GPL-2.0-only

#include "flow-fixture.h"
#include "leak-allowance.h"
#include "model/transport/flow/llm-flow-usage.h"

#include <set>

using namespace ns3;
using namespace ns3::llm;

namespace
{

TEST_F(Flow, HandshakeAndMessageTakeTheHandComputedTime)
{
    for (const bool ipv6 : {false, true})
    {
        Config::SetDefault("ns3::LlmTopologyHelper::Ipv6", BooleanValue(ipv6));
        Build("10ms", "8Mbps", "80Mbps");
        ConnectAll();
        callers[0].SendAt(0, Data(1000));
        RunFor(1);

        const double byteTime = 1e-6 + 1e-7;
        const int headers = ipv6 ? 74 : 54;
        EXPECT_NEAR(callers[0].opened, 0.001 + 2 * (0.01 + (headers + 4) * byteTime), 1e-8);
        ASSERT_EQ(callees[0].times.size(), 1U);
        EXPECT_NEAR(callees[0].times[0], 1.01 + (1000 + headers) * byteTime, 1e-8);
        Reset();
    }
}

TEST_F(Flow, SlowStartDoublesFromTenSegments)
{
    // 10, 20 and 40 segments go in the first three round trips. Under ns-3, which sends one quick
    // ACK where Linux sends 16, a delayed ACK holds some back.
    for (const auto& [profile, segments, rounds] : {std::tuple{"ns3", 10, 0},
                                                    {"ns3", 11, 1},
                                                    {"ns3", 28, 1},
                                                    {"ns3", 32, 2},
                                                    {"ns3", 75, 3},
                                                    {"linux", 30, 1},
                                                    {"linux", 31, 2},
                                                    {"linux", 70, 2},
                                                    {"linux", 71, 3}})
    {
        UseTcp(profile);
        Build("50ms", "10Gbps", "10Gbps");
        ConnectAll();
        callers[0].SendAt(0, Data(uint64_t{1448} * segments));
        RunFor(2);
        EXPECT_NEAR(callees[0].times.at(0), 1.05 + 0.1 * rounds, 1e-3) << segments;
        Reset();
    }
}

TEST_F(Flow, LinuxRestartsAnIdleWindow)
{
    // From 10 segments, 70 take two round trips of waiting and 1,000 take six.
    for (const auto& [segments, rounds] : {std::pair{70, 2}, {1000, 6}})
    {
        for (const auto& [profile, pause, restarts] :
             {std::tuple{"linux", 4.0, true}, {"linux", 0.2, false}, {"ns3", 4.0, false}})
        {
            UseTcp(profile);
            Build("50ms", "10Gbps", "10Gbps");
            ConnectAll();
            const double again = 0.1 * rounds + pause;
            callers[0].SendAt(0, Data(uint64_t{1448} * segments));
            callers[0].SendAt(again, Data(uint64_t{1448} * segments));
            RunFor(8);
            const double waited = callees[0].times.at(1) - 1.05 - again;
            // A window that is kept may still be short of the whole message by a round.
            EXPECT_GE(waited, restarts ? 0.1 * rounds : 0) << profile << segments;
            EXPECT_LT(waited, 0.1 * (restarts ? rounds : 1) + 2e-3) << profile << segments;
            Reset();
        }
    }
}

TEST_F(Flow, LinuxGrowsOnlyAWindowInUse)
{
    Build("50ms", "10Gbps", "10Gbps");
    ConnectAll();
    for (int i = 0; i < 20; ++i)
    {
        callers[0].SendAt(0.15 * i, Data(uint64_t{1448} * 4));
    }
    callers[0].SendAt(3, Data(uint64_t{1448} * 31));
    RunFor(5);
    EXPECT_NEAR(callees[0].times.at(20), 4.25, 1e-3);
}

TEST_F(Flow, LinuxHoldsBackTokensBeyondItsWindow)
{
    // Ten tokens leave at once. The next ten wait for the first ACK, and share two packets.
    Build("100ms", "10Gbps", "10Gbps");
    ConnectAll();
    for (uint32_t i = 0; i < 30; ++i)
    {
        TokensMessage chunk;
        chunk.tokenBytes = 267;
        callees[0].SendAt(0.01 * i, {chunk, 267});
    }
    RunFor(2);
    for (uint32_t i = 0; i < 30; ++i)
    {
        EXPECT_NEAR(callers[0].times.at(i), 1.1 + 0.01 * (i < 10 ? i : std::max(i, 20U)), 1e-4)
            << i;
    }
}

TEST_F(Flow, SmallMessagesThatWaitSharePackets)
{
    // They fill 28 packets, which take one round trip of waiting; 200 packets would take four.
    Build("50ms", "10Gbps", "10Gbps");
    ConnectAll();
    for (int i = 0; i < 200; ++i)
    {
        callers[0].SendAt(0, Data(200));
    }
    RunFor(2);
    EXPECT_NEAR(callees[0].times.at(199), 1.15, 1e-3);
}

TEST_F(Flow, SegmentsFollowTheMtu)
{
    for (const auto& [profile, segment] : {std::pair{"linux", 8948.0}, {"ns3", 1448.0}})
    {
        UseTcp(profile);
        net = CreateObjectWithAttributes<LlmTopologyHelper>("FabricMtu", UintegerValue(9000));
        net->Build(1, 2);
        Connect(net->GetServerNodes().Get(1), Listen(net->GetServerNodes().Get(0)))
            .SendAt(1, Data(512 * MEBIBYTE));
        RunFor(2);
        const double expected = 512 * MEBIBYTE * (1 + 54 / segment) * 8 / 100e9;
        EXPECT_NEAR(callees[0].times.at(0) - 1, expected, 0.005 * expected) << profile;
        Reset();
    }
}

TEST_F(Flow, ConnectionsTakeTheUplinksThatPacketsTake)
{
    constexpr uint32_t SPINES = 4;
    for (const bool ipv6 : {false, true})
    {
        // For each connection and direction, the spine that was busiest.
        std::vector<std::vector<uint32_t>> spines;
        for (const std::string transport : {"tcp", "flow"})
        {
            net = CreateObjectWithAttributes<LlmTopologyHelper>("Fabric",
                                                                StringValue("leaf-spine"),
                                                                "ServersPerLeaf",
                                                                UintegerValue(1),
                                                                "Spines",
                                                                UintegerValue(SPINES),
                                                                "Ipv6",
                                                                BooleanValue(ipv6));
            net->Build(1, 2);
            const auto address = Listen(net->GetServerNodes().Get(0), transport);
            const auto getUse = [&](uint32_t leaf) {
                std::vector<int64_t> use;
                for (uint32_t spine = 0; spine < SPINES; ++spine)
                {
                    const auto device =
                        DynamicCast<PointToPointNetDevice>(net->GetUplink(leaf, spine).Get(0));
                    use.push_back(GetFlowBusyTime(device).GetTimeStep() +
                                  device->GetQueue()->GetTotalReceivedBytes());
                }
                return use;
            };
            auto& taken = spines.emplace_back();
            RunFor(2);
            for (int i = 0; i < 12; ++i)
            {
                const std::vector before{getUse(0), getUse(1)};
                Connect(net->GetServerNodes().Get(1), address, transport)
                    .SendAt(0.01, Data(10'000));
                RunFor(0.2);
                for (const uint32_t leaf : {0, 1})
                {
                    auto use = getUse(leaf);
                    std::transform(use.begin(),
                                   use.end(),
                                   before[leaf].begin(),
                                   use.begin(),
                                   std::minus());
                    taken.push_back(std::max_element(use.begin(), use.end()) - use.begin());
                }
            }
            Reset();
        }
        EXPECT_EQ(spines[1], spines[0]);
        EXPECT_GT(std::set(spines[1].begin(), spines[1].end()).size(), 2U);
    }
}

TEST_F(Flow, CountsTheBusyTimeOfSegmentsBulkAndTokens)
{
    Build("1ms", "100Mbps", "1Gbps");
    const auto link = net->GetLink(net->GetClientNodes().Get(0));
    EXPECT_EQ(GetFlowBusyTime(link.Get(0)), Time(0));
    ConnectAll();
    callers[0].SendAt(0, Data(500'000));
    callers[0].SendAt(1, Data(5'000'000));
    RunFor(3);
    EXPECT_NEAR(GetFlowBusyTime(link.Get(0)).GetSeconds(), WireTime(5'500'000, 100e6), 1e-4);

    const Time before = GetFlowBusyTime(link.Get(1));
    TokensMessage chunk;
    chunk.tokenBytes = 196;
    const auto later = std::make_shared<TokenTimes>();
    for (int i = 1; i <= 98; ++i)
    {
        later->AddChunk((Simulator::Now() + MilliSeconds(10 * i)).GetTimeStep(), 1);
    }
    chunk.later = later;
    callees[0].SendAt(0, {chunk, 196});
    chunk.later = nullptr;
    chunk.outcome = std::make_shared<LlmServerOutcome>();
    callees[0].SendAt(1, {chunk, 196});
    RunFor(2);
    EXPECT_NEAR((GetFlowBusyTime(link.Get(1)) - before).GetSeconds(), 100 * 250 * 8 / 100e6, 2e-5);
}

TEST_F(Flow, TheBuffersLimitTheWindow)
{
    for (const uint64_t windows : {20, 200})
    {
        Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(14480));
        Build("5ms", "100Gbps", "100Gbps");
        ConnectAll();
        callers[0].SendAt(0, Data(14480 * windows));
        RunFor(5);
        // An odd segment may wait for the next round to be acknowledged.
        const double expected = 0.005 + 0.01 * static_cast<double>(windows - 1);
        EXPECT_NEAR(callees[0].times.at(0) - 1, expected, 0.06 * expected);
        Reset();
    }
}

TEST_F(Flow, UploadsTakeAsLongAsOverTcp)
{
    for (const auto& [profile, delay] : {std::pair{"ns3", "1ms"},
                                         {"ns3", "10ms"},
                                         {"ns3", "60ms"},
                                         {"linux", "1ms"},
                                         {"linux", "10ms"},
                                         {"linux", "60ms"}})
    {
        std::vector<std::vector<double>> times;
        for (const char* transport : {"tcp", "flow"})
        {
            UseTcp(profile);
            Build(delay, "100Mbps", "150Mbps", 2);
            ConnectAll(transport);
            int second = 0;
            for (const uint64_t bytes : {2'500, 40'000, 130'000, 300, 130'000})
            {
                callers[0].SendAt(second, Data(bytes));
                callers[1].SendAt(second++ + 0.0005, Data(2 * bytes));
            }
            RunFor(10);
            auto& durations = times.emplace_back();
            for (const auto& callee : callees)
            {
                for (const double time : callee.times)
                {
                    durations.push_back(std::fmod(time, 1));
                }
            }
            Reset();
        }
        ASSERT_EQ(times[0].size(), 10U);
        ASSERT_EQ(times[1].size(), 10U);
        for (size_t i = 0; i < times[0].size(); ++i)
        {
            EXPECT_NEAR(times[1][i], times[0][i], 0.02 * times[0][i])
                << profile << ", " << delay << ", upload " << i;
        }
    }
}

TEST_F(Flow, AQuickReplyEndsSlowStartAsOverTcp)
{
    // The reply carries the ACK of the request's last segment, so the next round trip seems long.
    std::vector<double> times;
    for (const char* transport : {"tcp", "flow"})
    {
        UseTcp("ns3");
        Build("20ms", "100Mbps", "1Gbps");
        ConnectAll(transport);
        callers[0].SendAt(0, Data(4500));
        callees[0].SendAt(0.03, Data(500));
        callers[0].SendAt(2, Data(400'000));
        RunFor(5);
        times.push_back(callees[0].times.at(1) - 3);
        Reset();
    }
    EXPECT_GT(times[0], 0.02 + 5 * 0.04); // Doubling would take four round trips
    EXPECT_NEAR(times[1], times[0], 0.02 * times[0]);
}

TEST_F(Flow, KvCachesShareTheFabric)
{
    const double lone = WireTime(512 * MEBIBYTE, 100e9);
    for (const uint32_t transfers : {1, 2})
    {
        net = CreateObject<LlmTopologyHelper>();
        net->Build(1, 3);
        const auto address = Listen(net->GetServerNodes().Get(0));
        for (uint32_t i = 1; i <= transfers; ++i)
        {
            Connect(net->GetServerNodes().Get(i), address).SendAt(1, Data(512 * MEBIBYTE));
        }
        RunFor(2);
        ASSERT_EQ(callees.size(), transfers);
        for (const auto& callee : callees)
        {
            EXPECT_NEAR(callee.times.at(0) - 1, transfers * lone, 0.005 * lone);
        }
        Reset();
    }
}

TEST_F(Flow, BulkTransfersAreMaxMinFair)
{
    // The slow client gets its 100 Mb/s, and the other the remaining 900 until it is done.
    Build("20us", "100Mbps,10Gbps", "1Gbps", 2);
    ConnectAll();
    callers[0].SendAt(0, Data(20 * MEBIBYTE));
    callers[1].SendAt(0, Data(90 * MEBIBYTE));
    RunFor(5);
    EXPECT_NEAR(callees[1].times.at(0) - 1, WireTime(20 * MEBIBYTE, 100e6), 1e-3);
    EXPECT_NEAR(callees[0].times.at(0) - 1, WireTime(90 * MEBIBYTE, 900e6), 1e-3);
}

TEST_F(Flow, ClosingCutsABulkTransferShortAndFreesTheLink)
{
    Build("20us", "10Gbps", "1Gbps", 2);
    ConnectAll();
    callers[0].SendAt(0, Data(100 * MEBIBYTE));
    callers[0].SendAt(0, Data(100));
    callers[1].SendAt(0, Data(100 * MEBIBYTE));
    Simulator::Schedule(Seconds(0.2), [this] { callers[0].connection->Close(); });
    RunFor(5);
    EXPECT_TRUE(callees[0].times.empty());
    EXPECT_NEAR(callees[0].closed, 1.2, 1e-3);
    EXPECT_NEAR(callees[1].times.at(0), 1.1 + WireTime(100 * MEBIBYTE, 1e9), 1e-3);
}

TEST_F(Flow, MessagesKeepTheirOrderAndPrecedeTheClose)
{
    Build("5ms", "100Mbps", "1Gbps");
    ConnectAll();
    const std::vector<uint64_t> sizes{2 * MEBIBYTE, 100, 200'000, 300};
    for (const auto bytes : sizes)
    {
        callers[0].SendAt(0, Data(bytes));
    }
    callers[0].SendAt(1, Data(500'000));
    Simulator::Schedule(Seconds(1), [this] { callers[0].connection->Close(); });
    RunFor(5);
    ASSERT_EQ(callees[0].messages.size(), sizes.size() + 1);
    for (size_t i = 0; i < sizes.size(); ++i)
    {
        EXPECT_EQ(callees[0].messages[i].bytes, sizes[i]);
    }
    EXPECT_GE(callees[0].closed, callees[0].times.back());
    EXPECT_LT(callers[0].closed, 0);
}

TEST_F(Flow, TokensWaitForThoseAheadInTheStep)
{
    UseTcp("ns3");
    Build("10ms", "1Gbps", "8Mbps", 3);
    ConnectAll();
    for (uint32_t i = 0; i < 3; ++i)
    {
        TokensMessage first;
        first.count = 1;
        first.tokenBytes = 946;
        first.streamsAhead = 5; // Not all of them are on this link
        first.later = std::make_shared<TokenTimes>();
        first.laterDelay = Seconds(1);
        callees[i].SendAt(0.1 * i, {first, 946});
    }
    RunFor(1);
    for (uint32_t i = 0; i < 3; ++i)
    {
        const double delay = 0.01 + (i + 1) * 0.001 + 8e-6;
        EXPECT_NEAR(callers[i].times.at(0), 1 + 0.1 * i + delay, 1e-8);
        const auto& tokens = std::get<TokensMessage>(callers[i].messages[0].body);
        EXPECT_NEAR(tokens.laterDelay.GetSeconds(), 1 + delay, 1e-8);
    }
}

TEST_F(Flow, AClosedPortAndAMissingRouteFailInALaterEvent)
{
    Build("10ms", "1Gbps", "1Gbps");
    const auto client = net->GetClientNodes().Get(0);
    const auto address = Listen(net->GetServerNodes().Get(0));
    transports[0]->StopListening();
    const auto& refused = Connect(client, address);
    const auto& lost = Connect(client, InetSocketAddress(Ipv4Address("203.0.113.1"), PORT));
    EXPECT_LT(lost.closed, 0);
    RunFor(1);
    EXPECT_NEAR(refused.closed, 0.02, 1e-5);
    EXPECT_EQ(refused.reason, "connection refused");
    EXPECT_EQ(lost.reason, "no route");
}

TEST_F(Flow, FollowsTheNodesOwnRoutes)
{
    // Global routing takes the one slow hop, and a static route, one way, the two quick ones.
    NodeContainer nodes(3);
    InternetStackHelper().Install(nodes);
    Ipv4AddressHelper addresses("10.1.0.0", "255.255.255.0");
    const auto link = [&](uint32_t a, uint32_t b, const char* delay) {
        PointToPointHelper helper;
        helper.SetDeviceAttribute("DataRate", StringValue("100Gbps"));
        helper.SetChannelAttribute("Delay", StringValue(delay));
        addresses.NewNetwork();
        return addresses.Assign(helper.Install(nodes.Get(a), nodes.Get(b)));
    };
    const auto direct = link(0, 2, "30ms");
    const auto detour = link(0, 1, "1ms");
    link(1, 2, "2ms");
    Ipv4GlobalRoutingHelper::PopulateRoutingTables();
    const auto address = Listen(nodes.Get(2));
    const auto& slow = Connect(nodes.Get(0), address);
    Ipv4StaticRoutingHelper()
        .GetStaticRouting(nodes.Get(0)->GetObject<Ipv4>())
        ->AddHostRouteTo(direct.GetAddress(1), detour.GetAddress(1), 2);
    const auto& quick = Connect(nodes.Get(0), address);
    RunFor(1);
    EXPECT_NEAR(slow.opened, 0.060, 1e-6);
    EXPECT_NEAR(quick.opened, 0.033, 1e-6);
}

TEST_F(Flow, RefusesWhatItCannotModel)
{
    [[maybe_unused]] LeakAllowance allowance;
    Config::SetDefault("ns3::LlmTopologyHelper::LossRate", DoubleValue(0.01));
    Build("1ms", "1Gbps", "1Gbps");
    ExpectRefusal("error model", [&] { ConnectAll(); });
    Reset();

    NodeContainer nodes(2);
    InternetStackHelper().Install(nodes);
    Ipv4AddressHelper("10.2.0.0", "255.255.255.0").Assign(SimpleNetDeviceHelper().Install(nodes));
    ExpectRefusal("SimpleNetDevice", [&] { Connect(nodes.Get(0), Listen(nodes.Get(1))); });
    Reset();

    const auto refuseChange = [&](const std::string& cause, auto change) {
        Build("1ms", "1Gbps", "1Gbps");
        ConnectAll();
        change(net->GetBottleneck().Get(0));
        callers[0].SendAt(1, Data(100));
        ExpectRefusal(cause, [] { RunFor(2); });
        Reset();
    };
    refuseChange("goes down",
                 [](auto end) { end->GetNode()->template GetObject<Ipv4>()->SetDown(1); });
    refuseChange("changes",
                 [](auto end) { end->GetChannel()->SetAttribute("Delay", StringValue("1s")); });
}

TEST_F(Flow, WarnsWhenAQueueWouldOverflow)
{
    for (const bool small : {false, true})
    {
        Config::SetDefault("ns3::LlmTopologyHelper::QueueSize", StringValue(small ? "5p" : "50p"));
        Build("1ms", "1Gbps", "10Mbps");
        ConnectAll();
        callers[0].SendAt(0, Data(14'000));
        RunFor(1);
        EXPECT_EQ(Warned("would drop"), small);
        Reset();
    }
}

TEST_F(Flow, WarnsWhenPromptsFillALink)
{
    // With headers, 100 kB every 100 ms are 8.3 Mb/s.
    for (const bool narrow : {false, true})
    {
        Build("1ms", "1Gbps", narrow ? "10Mbps" : "15Mbps");
        ConnectAll();
        for (int i = 0; i < 300; ++i)
        {
            callers[0].SendAt(0.1 * i, Data(100'000));
        }
        RunFor(31);
        EXPECT_EQ(Warned("two thirds busy"), narrow);
        Reset();
    }
}

TEST_F(Flow, WarnsWhenTokensFillALink)
{
    // 20 replies a second of about 128 tokens are 6.6 Mb/s.
    for (const bool narrow : {false, true})
    {
        Build("1ms", "1Gbps", narrow ? "9Mbps" : "30Mbps", 4);
        InstallApplications(net->GetClientNodes(), "flow", 20, 400);
        Simulator::Run();
        EXPECT_EQ(Warned("over half busy"), narrow);
        Reset();
    }
}

TEST_F(Flow, WarnsWhenPacketsShareABusyLink)
{
    for (const auto& [rate, other, warns] :
         {std::tuple{"20Mbps", "tcp", true}, {"1Gbps", "tcp", false}, {"20Mbps", "flow", false}})
    {
        Build("1ms", "1Gbps", rate, 2);
        InstallApplications(net->GetClientNodes().Get(0), "flow", 20, 200);
        InstallApplications(net->GetClientNodes().Get(1), other, 1, 8);
        Simulator::Run();
        EXPECT_EQ(Warned("flows and packets"), warns) << rate << " " << other;
        Reset();
    }
}

void
CountTokens(uint64_t* total, const LlmRequest& request, uint32_t count)
{
    *total += count;
}

void
NoteTimes(std::vector<int64_t>* times, const LlmRequest& request, const LlmClientOutcome& outcome)
{
    times->push_back(static_cast<int64_t>(request.index));
    times->push_back(Simulator::Now().GetTimeStep());
    times->push_back(outcome.receivedTokens);
    if (outcome.tokenTimes)
    {
        outcome.tokenTimes->ForEachChunk(
            [&](Time time, uint32_t) { times->push_back(time.GetTimeStep()); });
    }
}

TEST_F(Flow, ListeningToTokensChangesNoTime)
{
    for (const char* timeout : {"0s", "900ms"})
    {
        std::vector<std::vector<int64_t>> times(2);
        uint64_t tokens = 0;
        for (const bool listens : {false, true})
        {
            Config::SetDefault("ns3::LlmClient::Timeout", StringValue(timeout));
            Build("3ms,40ms,120ms", "5Mbps", "20Mbps", 4);
            const auto clients = InstallApplications(net->GetClientNodes(), "flow", 20, 150);
            for (auto it = clients.Begin(); it != clients.End(); ++it)
            {
                (*it)->TraceConnectWithoutContext("Outcome",
                                                  MakeBoundCallback(&NoteTimes, &times[listens]));
                if (listens)
                {
                    (*it)->TraceConnectWithoutContext("Tokens",
                                                      MakeBoundCallback(&CountTokens, &tokens));
                }
            }
            Simulator::Run();
            Reset();
        }
        EXPECT_GT(tokens, 5000U);
        EXPECT_EQ(times[1].size(), tokens + 3 * uint64_t{150});
        EXPECT_TRUE(times[0] == times[1]) << timeout;
    }
}

} // namespace
