// SPDX-License-Identifier: GPL-2.0-only

// The flow transport on links that go down or change.

#include "flow-fixture.h"
#include "leak-allowance.h"

#include <fstream>
#include <map>
#include <random>
#include <unistd.h>

using namespace ns3;
using namespace ns3::llm;

namespace
{

/// What a client saw of an attempt: its status and end, then the time of each chunk.
using History = std::map<std::pair<uint64_t, uint32_t>, std::vector<int64_t>>;

class FlowOutage : public Flow
{
  protected:
    /// One client, 10 ms away, connected by the time 1 s. Under ns-3's TCP the timeout is 220 ms.
    void Prepare(double start,
                 double duration,
                 const std::string& transport = "flow",
                 const char* profile = "ns3")
    {
        UseTcp(profile);
        Build("10ms", "100Mbps", "1Gbps");
        LlmTopologyHelper::AddOutage(GetAccess(), Seconds(start), Seconds(duration));
        ConnectAll(transport);
    }

    NetDeviceContainer GetAccess(uint32_t client = 0) const
    {
        return net->GetLink(net->GetClientNodes().Get(client));
    }

    static void AddTrace(const NetDeviceContainer& link, const std::string& table, Time period = {})
    {
        const std::string path = testing::TempDir() + "flow-trace-" + std::to_string(getpid());
        std::ofstream(path) << table;
        LlmTopologyHelper::AddLinkTrace(link, path, period);
        std::remove(path.c_str());
    }

    /// Streams `count` tokens to the caller, one each 20 ms from now.
    void Stream(uint32_t count)
    {
        for (uint32_t i = 0; i < count; ++i)
        {
            TokensMessage chunk;
            chunk.firstIndex = i;
            chunk.count = 1;
            chunk.tokenBytes = 267;
            callees[0].SendAt(0.02 * i, {chunk, 267});
        }
    }

    /// Runs a random deployment under random outages, and checks that nothing is lost.
    History RunRandomCase(uint32_t seed, bool listens);
};

TEST_F(FlowOutage, AMessageGetsThroughAtTheFirstRetransmissionAfterIt)
{
    // Sent at 2 s, and again 1, 3, 7, 15 and 31 timeouts later.
    for (const auto& [duration, timeouts] : {std::pair{0.1, 1}, {0.5, 3}, {1.0, 7}, {5.0, 31}})
    {
        Prepare(2, duration);
        callers[0].SendAt(1, Data(1000));
        RunFor(20);
        EXPECT_NEAR(callees[0].times.at(0), 2.01 + 0.22 * timeouts, 1e-3 * timeouts) << duration;
        Reset();
    }
}

TEST_F(FlowOutage, UploadsAndStreamsResumeAboutWhenTheyDoOverTcp)
{
    for (const auto& [profile, bytes] : {std::pair<const char*, uint64_t>{"ns3", 0},
                                         {"ns3", 400'000},
                                         {"linux", 0},
                                         {"linux", 900'000},
                                         {"linux", 3'000'000}})
    {
        std::vector<double> ends;
        for (const char* transport : {"tcp", "flow"})
        {
            Prepare(1.09, 2, transport, profile);
            bytes > 0 ? callers[0].SendAt(0, Data(bytes)) : Stream(100);
            RunFor(20);
            ends.push_back((bytes > 0 ? callees[0].times.at(0) : callers[0].times.at(99)) - 1);
            Reset();
        }
        EXPECT_GT(ends[0], 3.3);
        EXPECT_NEAR(ends[1], ends[0], 0.1 * ends[0]) << profile << ", " << bytes;
    }
}

TEST_F(FlowOutage, AHandshakeIsRepeatedAndThenFails)
{
    // SYNs leave after 0, 1, 3, 7, 15 and 31 s, and the last is given 32 s.
    Prepare(0, 5);
    RunFor(100);
    EXPECT_NEAR(callers[0].opened, 7.021, 1e-3);
    Reset();

    Prepare(0, 40);
    RunFor(100);
    EXPECT_NEAR(callers[0].closed, 63.001, 1e-3);
    EXPECT_EQ(callers[0].reason, "connection timed out");
    EXPECT_TRUE(callees.empty());
}

TEST_F(FlowOutage, ASenderGivesUpAndResetsItsPeerLater)
{
    for (const uint64_t bytes : {0, 1000, 3'000'000})
    {
        Config::SetDefault("ns3::TcpSocket::DataRetries", UintegerValue(3));
        Prepare(1, 10);
        auto& sender = callees[0];
        auto& peer = callers[0];
        bytes > 0 ? sender.SendAt(0, Data(bytes)) : Stream(10);
        RunFor(20);
        EXPECT_NEAR(sender.closed, 1 + 15 * 0.22, 0.02) << bytes;
        EXPECT_EQ(sender.reason, "connection lost");
        EXPECT_LT(peer.closed, 0);

        peer.SendAt(0, Data(100));
        RunFor(1);
        EXPECT_NEAR(peer.closed, 21.02, 1e-3);
        EXPECT_TRUE(peer.times.empty() && sender.times.empty());
        Reset();
    }
}

TEST_F(FlowOutage, ASenderWhoseAckIsLostGivesUpToo)
{
    Config::SetDefault("ns3::TcpSocket::DataRetries", UintegerValue(3));
    Prepare(1.015, 10);
    callers[0].SendAt(0, Data(1000));
    RunFor(20);
    EXPECT_EQ(callees[0].times.size(), 1U);
    EXPECT_NEAR(callers[0].closed, 1 + 15 * 0.22, 0.02);
}

TEST_F(FlowOutage, AClosedSocketRetransmitsForAMinute)
{
    for (const double duration : {10, 100})
    {
        Prepare(1, duration);
        callers[0].SendAt(0, Data(1000));
        Simulator::Schedule(Seconds(1), [this] { callers[0].connection->Close(); });
        RunFor(1000);
        EXPECT_EQ(callees[0].times.size(), duration < 60 ? 1U : 0U);
        EXPECT_EQ(callees[0].closed > 0, duration < 60);
        Reset();
    }
}

TEST_F(FlowOutage, MessagesAndTokensFollowATrace)
{
    // 1 MB on the wire leaves in the first second, and the rest at half that rate.
    for (const uint64_t bytes : {1'000'000, 3'000'000})
    {
        Build("20us", "1Gbps", "100Gbps");
        AddTrace(GetAccess(), "time_s,rate_mbps,delay_ms\n0,8,0.1\n2,4,0.1\n10,4,30\n");
        ConnectAll();
        callers[0].SendAt(0, Data(bytes));
        RunFor(8.9);
        EXPECT_NEAR(callees[0].times.at(0), 2 + 2 * (WireTime(bytes, 8e6) - 1), 5e-3);

        Stream(10);
        RunFor(1);
        const double wire = WireTime(267, 4e6);
        EXPECT_NEAR(callers[0].times.at(4), 9.98 + wire + 0.0001, 1e-4);
        EXPECT_NEAR(callers[0].times.at(6), 10.02 + wire + 0.030, 1e-4);
        Reset();
    }
}

TEST_F(FlowOutage, WarnsOfABriefOutageInALongMessageAndOfALinkThatStandsStill)
{
    Prepare(2.03, 0.02, "flow", "linux");
    callers[0].SendAt(1, Data(400'000));
    RunFor(20);
    EXPECT_TRUE(Warned("repairs that coarsely"));
    Reset();

    Build("1ms", "1Gbps", "1Gbps");
    AddTrace(GetAccess(), "time_s,rate_mbps\n0,8\n1.5,0.000001\n50,8\n");
    ConnectAll();
    callers[0].SendAt(1, Data(100));
    RunFor(100);
    EXPECT_TRUE(Warned("stood still"));
}

TEST_F(FlowOutage, RefusesATraceWithLossAndWarnsOfALateOutage)
{
    [[maybe_unused]] LeakAllowance allowance;
    Build("1ms", "1Gbps", "1Gbps");
    AddTrace(GetAccess(), "time_s,rate_mbps,loss\n0,8,0\n50,8,0.01\n");
    ExpectRefusal("random losses", [&] { ConnectAll(); });
    Reset();

    Build("1ms", "1Gbps", "1Gbps");
    ConnectAll();
    LlmTopologyHelper::AddOutage(GetAccess(), Seconds(3), Seconds(1));
    callers[0].SendAt(2.5, Data(100));
    RunFor(10);
    EXPECT_GT(callees[0].times.at(0), 4);
    EXPECT_TRUE(Warned("add outages before the run"));
}

void
CheckAndRecord(History* history, const LlmRequest& request, const LlmClientOutcome& outcome)
{
    std::vector<int64_t> seen{static_cast<int64_t>(outcome.status), Simulator::Now().GetTimeStep()};
    if (outcome.tokenTimes)
    {
        outcome.tokenTimes->ForEachChunk(
            [&](Time time, uint32_t) { seen.push_back(time.GetTimeStep()); });
    }
    EXPECT_TRUE(std::is_sorted(seen.begin() + 2, seen.end()));
    EXPECT_LE(seen.back(), Simulator::Now().GetTimeStep());
    EXPECT_EQ(outcome.reason.find("out of order"), std::string::npos);
    EXPECT_LE(outcome.receivedTokens, request.outputTokens);
    EXPECT_TRUE(outcome.status != LlmStatus::COMPLETED ||
                outcome.receivedTokens == request.outputTokens);
    EXPECT_TRUE(history->emplace(std::pair{request.index, request.attempt}, seen).second);
}

void
IgnoreTokens(const LlmRequest& request, uint32_t count)
{
}

constexpr uint32_t RANDOM_REQUESTS = 12;

History
FlowOutage::RunRandomCase(uint32_t seed, bool listens)
{
    std::mt19937 random(seed);
    const auto draw = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    const auto drawTime = [&](uint32_t limitMs) { return MilliSeconds(1 + draw(limitMs)); };

    UseTcp(draw(3) == 0 ? "ns3" : "linux");
    const uint32_t shape = draw(3); // One server, a router, or disaggregation
    Build("1ms,10ms,40ms", "50Mbps", "1Gbps", 3, shape == 0 ? 1 : 3);
    for (uint32_t left = 1 + draw(5); left > 0; --left)
    {
        const auto& servers = net->GetServerNodes();
        const std::vector links{GetAccess(draw(3)),
                                net->GetBottleneck(),
                                net->GetLink(servers.Get(draw(servers.GetN())))};
        const auto& link = links[draw(3)];
        const Time start = drawTime(2000);
        const Time duration =
            draw(6) == 0 ? Seconds(1e6) : drawTime(std::vector{30, 1000, 100'000}[draw(3)]);
        LlmTopologyHelper::AddOutage(draw(4) == 0 ? link.Get(draw(2)) : link, start, duration);
    }
    if (draw(2) == 0)
    {
        AddTrace(GetAccess(draw(3)),
                 "time_s,rate_mbps,delay_ms\n0,20,30\n0.3,0.2,5\n0.5,0,5\n0.57,50,60\n0.9,5,1\n",
                 MilliSeconds(1000 + draw(1000)));
    }

    LlmServerHelper serverHelper;
    serverHelper.SetAttribute("KvBytesPerToken", UintegerValue(40));
    serverHelper.SetCostModel("linear", "StepTime", StringValue("20ms"));
    const auto servers = serverHelper.Install(net->GetServerNodes());
    Ptr<Application> target = servers.Get(0);
    if (shape > 0)
    {
        ApplicationContainer decode(servers.Get(1));
        ApplicationContainer prefill;
        (shape == 2 ? prefill : decode).Add(servers.Get(0));
        decode.Add(servers.Get(2));
        LlmRouterHelper routers;
        routers.SetAttribute("FirstTokenFrom", StringValue(draw(2) == 0 ? "prefill" : "decode"));
        target = routers.Install(net->GetRouterNode(), decode, prefill).Get(0);
    }

    History history;
    LlmClientHelper helper(target);
    helper.SetAttribute("Transport", StringValue("flow"));
    helper.SetAttribute("Stream", BooleanValue(draw(5) > 0));
    helper.SetAttribute("KeepAlive", TimeValue(drawTime(1000)));
    // Half a millisecond apart from all else, as a tie with a token may fall either way.
    helper.SetAttribute("Timeout",
                        TimeValue(draw(3) == 0 ? drawTime(5000) + MicroSeconds(500) : Time(0)));
    const auto clients = helper.Install(net->GetClientNodes());
    for (auto it = clients.Begin(); it != clients.End(); ++it)
    {
        (*it)->TraceConnectWithoutContext("Outcome", MakeBoundCallback(&CheckAndRecord, &history));
        if (listens)
        {
            (*it)->TraceConnectWithoutContext("Tokens", MakeCallback(&IgnoreTokens));
        }
    }
    for (uint32_t i = 0; i < RANDOM_REQUESTS; ++i)
    {
        LlmRequest request;
        request.index = i;
        request.promptTokens = 1 + draw(std::vector{900, 900, 40'000, 400'000}[draw(4)]);
        request.outputTokens = 1 + draw(60);
        const auto client = DynamicCast<LlmClient>(clients.Get(draw(3)));
        Simulator::Schedule(drawTime(1500), &LlmClient::Send, client, request);
    }

    bool endedByItself = false;
    Simulator::Schedule(Days(1), [&] {
        endedByItself = Simulator::IsFinished();
        Simulator::Stop();
    });
    Simulator::Run();
    EXPECT_TRUE(endedByItself);
    for (auto it = clients.Begin(); it != clients.End(); ++it)
    {
        DynamicCast<LlmClient>(*it)->ReportUnfinished();
    }
    EXPECT_EQ(history.size(), RANDOM_REQUESTS);
    Reset();
    return history;
}

// For a longer search: --gtest_repeat=100 --gtest_shuffle, which draws other cases each time.
TEST_F(FlowOutage, RandomOutagesLoseNoRequestAndListeningChangesNoTime)
{
    constexpr uint32_t CASES = 60;
    const auto round = static_cast<uint32_t>(
        GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0);
    std::map<LlmStatus, uint32_t> tally;
    for (uint32_t seed = round * CASES; seed < (round + 1) * CASES && !HasFailure(); ++seed)
    {
        SCOPED_TRACE("seed " + std::to_string(seed));
        const auto history = RunRandomCase(seed, false);
        const auto heard = RunRandomCase(seed, true);
        for (const auto& [attempt, seen] : history)
        {
            EXPECT_EQ(seen, heard.at(attempt)) << "request " << attempt.first;
            ++tally[static_cast<LlmStatus>(seen.front())];
        }
    }
    EXPECT_GT(tally[LlmStatus::COMPLETED], 3 * CASES);
    EXPECT_GT(tally[LlmStatus::FAILED], CASES / 2);
}

} // namespace
