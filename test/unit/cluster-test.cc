// SPDX-License-Identifier: GPL-2.0-only

#include "service-fixture.h"

#include <algorithm>

using namespace ns3;

namespace
{

using Ids = std::vector<uint32_t>;

class ClusterTest : public ServiceTest
{
  protected:
    /// A client of a router, with no network.
    Ptr<LlmClient> Build(uint32_t count, const std::string& routing)
    {
        while (servers.GetN() < count)
        {
            AddServer();
        }
        routerHelper.SetRouting(routing);
        const auto router = routerHelper.Install(CreateObject<Node>(), servers);
        LlmRouterHelper::AssignStreams(router, 0);
        return AddClient(router.Get(0));
    }

    /// Server 0 prefills and server 1 decodes, joined by a fabric with 10 us between hosts.
    Ptr<LlmClient> BuildDisaggregated(const std::string& transport, const std::string& fabricRate)
    {
        serverHelper.SetAttribute("KvBytesPerToken", UintegerValue(131072));
        serverHelper.SetScheduler("continuous");
        Config::SetDefault("ns3::LlmClient::Transport", StringValue(transport));
        const auto network = CreateObject<LlmTopologyHelper>();
        network->SetAttribute("Network", StringValue("lan"));
        network->SetAttribute("FabricRate", StringValue(fabricRate));
        network->Build(1, 2);
        const auto prefill = AddServer(network->GetServerNodes().Get(0));
        const auto decode = AddServer(network->GetServerNodes().Get(1));
        const auto router = routerHelper.Install(network->GetRouterNode(), {decode}, {prefill});
        return AddClient(router.Get(0), network->GetClientNodes().Get(0));
    }

    LlmServerOutcome GetServed(std::size_t index) const
    {
        return results.at(index).outcome.server.value_or(LlmServerOutcome{});
    }

    double GetTransferSeconds(std::size_t index) const
    {
        const auto served = GetServed(index);
        return (served.kvTransferFinished.value_or(Time()) -
                served.kvTransferStarted.value_or(Time()))
            .GetSeconds();
    }

    /// Who served each request, in order of sending.
    Ids RunAndListServers()
    {
        Simulator::Run();
        ExpectServersEmpty();
        std::sort(results.begin(), results.end(), [](const auto& a, const auto& b) {
            return a.request.uid < b.request.uid;
        });
        Ids ids;
        for (std::size_t i = 0; i < results.size(); ++i)
        {
            ids.push_back(GetServed(i).server.value_or(NOBODY));
        }
        return ids;
    }

    static constexpr uint32_t NOBODY = 99;
    LlmRouterHelper routerHelper;
};

void
CountRouted(uint32_t* count, const LlmRequest& /* request */, const Address& /* server */)
{
    ++*count;
}

/// Seconds that full segments of 1448 bytes, each with 54 bytes of headers, take on a link.
double
GetSerialisationSeconds(double bytes, double bitsPerSecond)
{
    return bytes / 1448 * (1448 + 54) * 8 / bitsPerSecond;
}

TEST_F(ClusterTest, ServersSeeTheWholeRequestUnderEveryTransport)
{
    for (const std::string transport : {"direct", "flow", "tcp", "udp"})
    {
        SCOPED_TRACE(transport);
        const auto client = transport == "direct" ? Build(2, "round-robin")
                                                  : BuildDisaggregated(transport, "100Gbps");
        std::vector<LlmRequest> seen;
        const Callback<void, const LlmRequest&> note(
            [&](const LlmRequest& request) { seen.push_back(request); });
        GetServer(0)->GetEngine()->TraceConnectWithoutContext("Arrived", note);
        LlmRequest request;
        request.index = 3;
        request.id = "mine";
        request.conversation = 9;
        request.turn = 4;
        request.attempt = 2;
        request.requestClass = std::make_shared<LlmRequestClass>(
            LlmRequestClass{"chat", {Seconds(2), std::nullopt, Time::Max()}});
        Simulator::Schedule(Seconds(1), &LlmClient::Send, client, request);
        Simulator::Run();

        ASSERT_EQ(seen.size(), 1U);
        const auto& r = seen[0];
        EXPECT_EQ(std::tie(r.sendTime, r.index, r.id, r.conversation, r.turn, r.attempt),
                  std::make_tuple(Seconds(1), 3U, "mine", 9U, 4U, 2U));
        ASSERT_TRUE(r.requestClass);
        const auto& [name, slo] = *r.requestClass;
        EXPECT_EQ(name, "chat");
        EXPECT_TRUE(slo.ttft == Seconds(2) && !slo.tpot && slo.e2el == Time::Max());
        Reset();
    }
}

} // namespace

TEST_F(ClusterTest, RoundRobinIgnoresLoad)
{
    const auto client = Build(3, "round-robin");
    for (int64_t i = 0; i < 5; ++i)
    {
        SendAt(client, 100 * i, 1, i == 0 ? 1000 : 1);
    }
    EXPECT_EQ(RunAndListServers(), (Ids{0, 1, 2, 0, 1}));
}

TEST_F(ClusterTest, LeastLoadedAvoidsABusyServer)
{
    const auto client = Build(3, "least-loaded");
    for (int64_t i = 0; i < 5; ++i)
    {
        SendAt(client, 100 * i, 1, i == 0 ? 1000 : 1);
    }
    EXPECT_EQ(RunAndListServers(), (Ids{0, 1, 2, 1, 2}));
}

TEST_F(ClusterTest, PowerOfTwoNeverPicksTheOneBusiest)
{
    const auto client = Build(3, "power-of-two");
    for (int64_t i = 0; i < 401; ++i)
    {
        SendAt(client, 20 * i, 1, i == 0 ? 1000 : 1);
    }
    const auto ids = RunAndListServers();
    EXPECT_EQ(std::count(ids.begin(), ids.end(), ids[0]), 1);
    // Binomial(400, 1/2) has a standard deviation of 10.
    EXPECT_NEAR(std::count(ids.begin(), ids.end(), (ids[0] + 1) % 3), 200, 40);
}

TEST_F(ClusterTest, OthersLoadIsKnownOnlyFromDelayedReports)
{
    routerHelper.SetAttribute("ReportInterval", TimeValue(Seconds(1)));
    const auto client = Build(2, "least-loaded");
    SendAt(AddClient(GetServer(1)), 50, 1, 500);
    for (const int64_t time : {0, 100, 1100, 1200})
    {
        SendAt(client, time, 1, 1);
    }
    // The report at 0 showed no load, and the next may not leave before 1 s.
    EXPECT_EQ(RunAndListServers(), (Ids{0, 1, 0, 0, 1}));
}

TEST_F(ClusterTest, PrefixRoutingFollowsLongMatchesUntilTheLoadIsLopsided)
{
    Config::SetDefault("ns3::LlmPrefixRouting::MaxLoadGap", UintegerValue(2));
    const auto client = Build(2, "prefix");
    SendAt(client, 0, 100, 500, {{1, 16}, {2, 64}});
    SendAt(client, 100, 100, 500, {{1, 16}, {2, 64}});
    SendAt(client, 200, 100, 1, {{1, 16}, {3, 64}}); // 16% is too short a match
    SendAt(client, 300, 100, 500, {{1, 16}, {2, 64}});
    SendAt(client, 400, 100, 1, {{1, 16}, {2, 64}}); // 3 against 0
    EXPECT_EQ(RunAndListServers(), (Ids{0, 0, 1, 0, 1}));
    EXPECT_EQ(GetServed(1).cachedTokens, 80U);
}

TEST_F(ClusterTest, FailsOverUntilTokensHaveLeftAndUsesARestartedServerAgain)
{
    serverHelper.SetEngineAttribute("MaxBatch", UintegerValue(1));
    const auto client = Build(2, "round-robin");
    uint32_t routed = 0;
    Config::ConnectWithoutContext("/NodeList/*/ApplicationList/*/$ns3::LlmRouter/Routed",
                                  MakeBoundCallback(&CountRouted, &routed));
    SendAt(client, 0, 1, 100);
    for (const int64_t time : {1, 2, 200, 300, 2000, 2100, 2200})
    {
        SendAt(client, time, 1, 1);
    }
    Simulator::Schedule(MilliSeconds(55), &LlmServer::Shutdown, GetServer(0));
    Simulator::Schedule(MilliSeconds(500), &LlmServer::Restart, GetServer(0));

    // The request at 2 s sets off the probe, and is routed before the answer.
    EXPECT_EQ(RunAndListServers(), (Ids{NOBODY, 1, 1, 1, 1, 1, 0, 1}));
    EXPECT_EQ(results[0].outcome.status, LlmStatus::FAILED);
    EXPECT_EQ(results[0].outcome.receivedTokens, 5U);
    EXPECT_EQ(results[2].outcome.finished, MilliSeconds(65));
    EXPECT_EQ(routed, 8U + 1);
}

TEST_F(ClusterTest, WithEveryServerDeadRequestsFail)
{
    SendAt(Build(2, "least-loaded"), 10, 1, 1);
    servers.Stop(MilliSeconds(1));
    EXPECT_EQ(RunAndListServers(), Ids{NOBODY});
    EXPECT_NE(results[0].outcome.reason.find("no server could be reached"), std::string::npos);
}

TEST_F(ClusterTest, ALoneTransferRunsAtTheFabricsRate)
{
    SendAt(BuildDisaggregated("flow", "100Gbps"), 0, 4096, 2);
    EXPECT_EQ(RunAndListServers(), Ids{1});
    EXPECT_EQ(GetServed(0).prefillServer, 0U);
    EXPECT_NEAR(GetTransferSeconds(0), GetSerialisationSeconds(4096.0 * 131072, 100e9), 0.3e-3);
}

TEST_F(ClusterTest, TwoTransfersShareALink)
{
    const auto client = BuildDisaggregated("flow", "100Gbps");
    SendAt(client, 0, 1, 1000); // Keeps steps in phase, so that both are prefilled in one
    SendAt(client, 5, 4096, 2);
    SendAt(client, 5, 4096, 2);
    RunAndListServers();
    for (const std::size_t i : {1, 2})
    {
        EXPECT_NEAR(GetTransferSeconds(i),
                    2 * GetSerialisationSeconds(4096.0 * 131072, 100e9),
                    1e-3);
    }
}

TEST_F(ClusterTest, ATcpTransferMatchesArithmetic)
{
    SendAt(BuildDisaggregated("tcp", "1Gbps"), 0, 32, 2);
    RunAndListServers();
    // The first window exceeds the bandwidth-delay product, so slow start costs nothing. Add the
    // handshake's and the fetch's round trips, and the last segment's second hop.
    const double expected = GetSerialisationSeconds(32.0 * 131072 + 1448, 1e9) + 4 * 10e-6;
    EXPECT_NEAR(GetTransferSeconds(0), expected, 20e-6);
}

TEST_F(ClusterTest, TheTransferFallsBeforeOrAfterTheFirstToken)
{
    const double transfer = GetSerialisationSeconds(4096.0 * 131072, 100e9);
    for (const bool fromPrefill : {true, false})
    {
        routerHelper.SetAttribute("FirstTokenFrom",
                                  StringValue(fromPrefill ? "prefill" : "decode"));
        SendAt(BuildDisaggregated("flow", "100Gbps"), 0, 4096, 5);
        RunAndListServers();
        const auto& outcome = results.at(0).outcome;
        EXPECT_EQ(outcome.receivedTokens, 5U);
        EXPECT_NEAR(outcome.firstToken.value_or(Time()).GetSeconds(),
                    fromPrefill ? 0.01 : 0.02 + transfer,
                    2e-3);
        EXPECT_NEAR(outcome.finished.value_or(Time()).GetSeconds(),
                    transfer + (fromPrefill ? 0.05 : 0.06),
                    2e-3);
        Reset();
    }
}

TEST_F(ClusterTest, ThePrefillServerHoldsItsMemoryUntilTheTransferEnds)
{
    serverHelper.SetKvCacheAttribute("Capacity", UintegerValue(5000));
    const auto client = BuildDisaggregated("flow", "10Gbps");
    SendAt(client, 0, 4096, 2);
    SendAt(client, 1, 4096, 2);
    RunAndListServers();
    const Time wait =
        GetServed(1).scheduled.value_or(Time()) - GetServed(0).kvTransferFinished.value_or(Time());
    EXPECT_GT(wait, Time(0));
    EXPECT_LT(wait, MicroSeconds(50));
}

TEST_F(ClusterTest, AKvCacheThatNobodyFetchesIsDropped)
{
    serverHelper.SetAttribute("KvHoldTimeout", TimeValue(MilliSeconds(100)));
    serverHelper.SetEngineAttribute("MaxBatch", UintegerValue(1));
    const auto client = BuildDisaggregated("flow", "100Gbps");
    SendAt(client, 0, 1, 100);
    SendAt(client, 1, 1, 2);
    RunAndListServers();
    EXPECT_EQ(results.at(1).outcome.status, LlmStatus::FAILED);
    EXPECT_NE(results[1].outcome.reason.find("KvHoldTimeout"), std::string::npos);
}
