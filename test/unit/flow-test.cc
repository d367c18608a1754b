// SPDX-License-Identifier: GPL-2.0-only

#include "leak-allowance.h"
#include "model/common/llm-type-names.h"
#include "model/transport/llm-message.h"

#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/llm-serving-module.h"
#include "ns3/llm-transport.h"
#include "ns3/network-module.h"
#include "ns3/point-to-point-module.h"

#include <deque>
#include <gtest/gtest.h>
#include <string>
#include <vector>

using namespace ns3;
using namespace ns3::llm;

namespace
{

constexpr uint16_t PORT = 9000;
constexpr uint64_t MEBIBYTE = 1 << 20;

/// Seconds on the wire for a payload in 1448-byte segments, under TCP, IPv4 and PPP headers.
double
WireTime(double payload, double bitsPerSecond)
{
    return (payload + 54 * std::ceil(payload / 1448)) * 8 / bitsPerSecond;
}

Message
Data(uint64_t bytes)
{
    return {KvMessage{KvMessage::Kind::DATA, 1}, bytes};
}

/// Records what one end of a connection hears.
struct End : LlmConnection::Listener
{
    explicit End(Ptr<LlmConnection> end)
        : connection(end)
    {
        connection->SetListener(this);
    }

    ~End() override
    {
        connection->Abandon();
    }

    void OnOpen() override
    {
        opened = Simulator::Now().GetSeconds();
    }

    void OnMessage(Message& message) override
    {
        times.push_back(Simulator::Now().GetSeconds());
        messages.push_back(message);
    }

    void OnClosed(const std::string& why) override
    {
        closed = Simulator::Now().GetSeconds();
        reason = why;
    }

    /// Sends at a time in seconds, counted from now.
    void SendAt(double time, const Message& message)
    {
        Simulator::Schedule(Seconds(time), [this, message] { connection->Send(message); });
    }

    Ptr<LlmConnection> connection;
    double opened{-1};
    double closed{-1};
    std::string reason;
    std::vector<double> times;
    std::vector<Message> messages;
};

class Flow : public testing::Test
{
  protected:
    void TearDown() override
    {
        callers.clear();
        callees.clear();
        for (const auto& transport : transports)
        {
            transport->Dispose();
        }
        transports.clear();
        Simulator::Destroy();
        Config::Reset();
        LlmTakeWarnings();
    }

    void Build(const std::string& delay,
               const std::string& access,
               const std::string& bottleneck,
               uint32_t clients = 1)
    {
        net = CreateObjectWithAttributes<LlmTopologyHelper>("LinkDelay",
                                                            StringValue(delay),
                                                            "LinkRate",
                                                            StringValue(access),
                                                            "BottleneckRate",
                                                            StringValue(bottleneck));
        net->Build(clients);
    }

    Ptr<LlmTransport> MakeTransport(const std::string& name, Ptr<Node> node)
    {
        return transports.emplace_back(
            LlmTransport::Create(llm::FindType(LlmTransport::GetTypeId(), name), node));
    }

    Address Listen(Ptr<Node> node, const std::string& transport = "flow")
    {
        MakeTransport(transport, node)->Listen(PORT, [this](Ptr<LlmConnection> connection) {
            callees.emplace_back(connection);
        });
        if (const auto ipv4 = node->GetObject<Ipv4>())
        {
            return InetSocketAddress(ipv4->GetAddress(1, 0).GetLocal(), PORT);
        }
        return Inet6SocketAddress(node->GetObject<Ipv6>()->GetAddress(1, 1).GetAddress(), PORT);
    }

    End& Connect(Ptr<Node> node, const Address& remote, const std::string& transport = "flow")
    {
        return callers.emplace_back(MakeTransport(transport, node)->Connect(remote));
    }

    /// Connects every client to the server, and runs to the time 1 s.
    void ConnectAll(const std::string& transport = "flow")
    {
        const auto address = Listen(net->GetServerNodes().Get(0), transport);
        RunFor(0.001);
        for (uint32_t i = 0; i < net->GetClientNodes().GetN(); ++i)
        {
            Connect(net->GetClientNodes().Get(i), address, transport);
        }
        RunFor(0.999);
    }

    static void RunFor(double seconds)
    {
        Simulator::Stop(Seconds(seconds));
        Simulator::Run();
    }

    /// The clients' applications, with Poisson arrivals over all of them.
    ApplicationContainer InstallApplications(const NodeContainer& nodes,
                                             const std::string& transport,
                                             double rate,
                                             uint32_t requests)
    {
        if (server.GetN() == 0)
        {
            LlmServerHelper helper;
            helper.SetCostModel("linear",
                                "StepTime",
                                StringValue("7ms"),
                                "PrefillTokenTime",
                                StringValue("20us"));
            server = helper.Install(net->GetServerNodes());
        }
        const auto workload =
            CreateObjectWithAttributes<LlmSyntheticWorkload>("Rate",
                                                             DoubleValue(rate),
                                                             "NumRequests",
                                                             UintegerValue(requests));
        workload->AssignStreams(1000 * static_cast<int64_t>(requests));
        clientHelper = clientHelper.value_or(LlmClientHelper(server.Get(0)));
        clientHelper->SetAttribute("Transport", StringValue(transport));
        return clientHelper->Install(nodes, workload);
    }

    void Reset()
    {
        TearDown();
        server = {};
        clientHelper.reset();
    }

    template <typename Action>
    static void ExpectRefusal(const std::string& cause, Action action)
    {
        try
        {
            action();
            ADD_FAILURE() << "not refused: " << cause;
        }
        catch (const LlmError& error)
        {
            const std::string text = error.what();
            EXPECT_NE(text.find(cause), std::string::npos) << text;
            EXPECT_NE(text.find("tcp"), std::string::npos) << text;
        }
    }

    static bool Warned(const std::string& words)
    {
        const auto warnings = LlmTakeWarnings();
        return std::any_of(warnings.begin(), warnings.end(), [&](const std::string& warning) {
            return warning.find(words) != std::string::npos;
        });
    }

    Ptr<LlmTopologyHelper> net;
    ApplicationContainer server;
    std::optional<LlmClientHelper> clientHelper;
    std::vector<Ptr<LlmTransport>> transports;
    std::deque<End> callers;
    std::deque<End> callees;
};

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
    // 10, 20 and 40 segments go in the first three round trips, less those that a delayed ACK
    // holds.
    for (const auto& [segments, rounds] : {std::pair{10, 0}, {11, 1}, {28, 1}, {32, 2}, {75, 3}})
    {
        Build("50ms", "10Gbps", "10Gbps");
        ConnectAll();
        callers[0].SendAt(0, Data(uint64_t{1448} * segments));
        RunFor(2);
        EXPECT_NEAR(callees[0].times.at(0), 1.05 + 0.1 * rounds, 1e-3) << segments;
        Reset();
    }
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
    for (const char* delay : {"1ms", "10ms", "60ms"})
    {
        std::vector<std::vector<double>> times;
        for (const char* transport : {"tcp", "flow"})
        {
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
            EXPECT_NEAR(times[1][i], times[0][i], 0.02 * times[0][i]) << delay << ", upload " << i;
        }
    }
}

TEST_F(Flow, AQuickReplyEndsSlowStartAsOverTcp)
{
    // The reply carries the ACK of the request's last segment, so the next round trip seems long.
    std::vector<double> times;
    for (const char* transport : {"tcp", "flow"})
    {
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
    refuseChange("outages",
                 [](auto end) { LlmTopologyHelper::AddOutage(end, Seconds(5), Seconds(1)); });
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
            Build("3ms,40ms", "5Mbps", "20Mbps", 4);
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
