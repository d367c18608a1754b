// SPDX-License-Identifier: GPL-2.0-only

// Clients, servers and routers from the helpers, with a user's workload and routing.

#include "check.h"

#include "ns3/llm-client-helper.h"
#include "ns3/llm-client.h"
#include "ns3/llm-router-helper.h"
#include "ns3/llm-router.h"
#include "ns3/llm-routing.h"
#include "ns3/llm-server-helper.h"
#include "ns3/llm-server.h"
#include "ns3/llm-stats-helper.h"
#include "ns3/llm-summary.h"
#include "ns3/llm-topology-helper.h"
#include "ns3/llm-workload.h"
#include "ns3/network-module.h"

#include <filesystem>
#include <sstream>

using namespace ns3;

/// One conversation: a request at 1 s, and another a second after its reply.
class TwoTurns : public LlmWorkload
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid =
            TypeId("ns3::TwoTurns").SetParent<LlmWorkload>().AddConstructor<TwoTurns>();
        return tid;
    }

    void Start(uint32_t clients) override
    {
        m_client = clients - 1;
    }

    std::optional<LlmRequest> Next() override
    {
        return m_made == 0 ? std::optional(Make(Seconds(1))) : std::nullopt;
    }

    int64_t AssignStreams(int64_t) override
    {
        return 0;
    }

    Feedback GetFeedback() const override
    {
        CHECK(LlmWorkload::GetFeedback() == Feedback::NONE);
        return Feedback::SAME_CLIENT;
    }

    std::optional<LlmRequest> NextAfter(const LlmRequest& request,
                                        const LlmClientOutcome& outcome,
                                        Time now) override
    {
        return request.turn == 0 ? Make(now + Seconds(1))
                                 : LlmWorkload::NextAfter(request, outcome, now);
    }

    std::string GetDescription() const override
    {
        return "two turns";
    }

    std::optional<uint64_t> GetRequestCount() const override
    {
        return 2;
    }

    void Finish() override
    {
        LlmWorkload::Finish();
    }

  private:
    LlmRequest Make(Time time)
    {
        const LlmSlo slo = LlmSlo::Parse("ttft:1s,e2el:2s");
        CHECK(slo.IsSet() && slo.ttft == Seconds(1) && !slo.tpot && slo.e2el == Seconds(2));
        LlmRequest request;
        request.promptTokens = 40;
        request.outputTokens = 3;
        request.maxTokens = 5;
        request.priority = 1;
        request.client = m_client;
        request.segments = {{1, 32}};
        request.sendTime = time;
        request.index = request.turn = m_made++;
        request.id = "turn" + std::to_string(request.turn);
        request.conversation = 0;
        request.requestClass = std::make_shared<LlmRequestClass>(LlmRequestClass{"chat", slo});
        return request;
    }

    uint32_t m_client{0};
    uint32_t m_made{0};
};

class LastRouting : public LlmRouting
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid =
            TypeId("ns3::LastRouting").SetParent<LlmRouting>().AddConstructor<LastRouting>();
        return tid;
    }

    std::size_t Choose(const LlmRequest& request, const std::vector<Candidate>& candidates) override
    {
        CHECK(request.promptTokens == 40);
        CHECK(candidates.back().server == 1 && candidates.back().requests == 0);
        return candidates.size() - 1;
    }

    int64_t AssignStreams(int64_t stream) override
    {
        return LlmRouting::AssignStreams(stream);
    }
};

NS_OBJECT_ENSURE_REGISTERED(LastRouting);

struct Seen
{
    std::map<std::string, uint32_t> counts;
    std::vector<LlmClientOutcome> outcomes;
};

Seen* g_seen;

Ptr<LlmClient>
Watch(Ptr<Application> client, Seen& seen)
{
    g_seen = &seen;
    using Stage = LlmRequest::TracedCallback;
    Listen<Stage>(client, "Sent", [](const LlmRequest& request) {
        CHECK(request.sendTime == Simulator::Now() && request.attempt == 1);
        CHECK(!request.requestClass || request.requestClass->name == "chat");
        CHECK(!request.requestClass || request.requestClass->slo.IsSet());
        ++g_seen->counts["sent"];
    });
    Listen<Stage>(client, "FirstToken", [](const LlmRequest&) { ++g_seen->counts["first"]; });
    Listen<LlmRequest::TokensTracedCallback>(client, "Tokens", [](const LlmRequest&, uint32_t n) {
        g_seen->counts["tokens"] += n;
    });
    Listen<LlmClientOutcome::TracedCallback>(
        client,
        "Outcome",
        [](const LlmRequest&, const LlmClientOutcome& end) { g_seen->outcomes.push_back(end); });
    return DynamicCast<LlmClient>(client);
}

/// A quarter of a second a step.
ApplicationContainer
InstallServers(const NodeContainer& nodes)
{
    LlmServerHelper helper;
    helper.SetAttribute("KvBytesPerToken", UintegerValue(8));
    helper.SetEngineAttribute("MaxBatch", UintegerValue(4));
    helper.SetKvCacheAttribute("Capacity", UintegerValue(160));
    helper.SetScheduler("chunked", "TokenBudget", UintegerValue(64));
    helper.SetQueueOrder("priority", "Aging", TimeValue(Seconds(1)));
    helper.SetCostModel("linear", "StepTime", TimeValue(Seconds(0.25)));
    CHECK(IsRefused([&] { helper.SetScheduler("no-such-policy"); }));
    return helper.Install(nodes);
}

void
CheckSummary(LlmSummary summary)
{
    CHECK(summary.Get("completed") == 2 && summary.GetText("label") == "mine");
    CHECK(IsNear(summary.Get("mean_ttft_ms"), 250) && IsNear(summary.Get("duration"), 2.5));
    CHECK(summary.Get("slo_attainment") == 1 && std::isnan(summary.Get("mean_kv_transfer_ms")));
    CHECK(summary.GetClasses() == std::vector<std::string>{"chat"});
    CHECK(summary.GetWarnings().empty() && IsRefused([&] { summary.Get("mine"); }));
    LlmSummary::Settings config = summary.GetConfig();
    CHECK(config.at("season").at(0) == "winter");
    CHECK(config.at("ns3::LlmTopologyHelper::Network").at(0) == "none");

    config["season"] = {"spring"};
    summary.SetConfig(config);
    summary.Set("mine", LlmSummary::Value(1.5));
    const LlmSummary copy = LlmSummary::FromJson(summary.ToJson());
    CHECK(copy.Has("mine") && copy.Get("mine") == 1.5 && copy.GetKeys() == summary.GetKeys());
    CHECK(copy.GetConfig().at("season").at(0) == "spring" && !LlmSummary().Has("completed"));
    std::ostringstream one;
    std::ostringstream table;
    one << copy;
    LlmSummary::PrintTable(table, {copy});
    CHECK(one.str() == table.str() && one.str().find("mine") != std::string::npos);
}

void
RunClusterWithoutLinks()
{
    auto network = CreateObjectWithAttributes<LlmTopologyHelper>("Network", StringValue("none"));
    network->Build(2, 2);
    const auto servers = InstallServers(network->GetServerNodes());
    LlmRouterHelper routerHelper;
    routerHelper.SetAttribute("ReportInterval", TimeValue(Seconds(1)));
    routerHelper.SetRouting("ns3::LastRouting");
    const auto routers = routerHelper.Install(network->GetRouterNode(), servers);
    CHECK(LlmRouterHelper::AssignStreams(routers, 10) >= 0);
    LlmClientHelper clientHelper(routers.Get(0));
    clientHelper.SetAttribute("ReadingSpeed", DoubleValue(10));
    const auto clients = clientHelper.Install(network->GetClientNodes(), CreateObject<TwoTurns>());
    CHECK(LlmClientHelper::AssignStreams(clients, 20) >= 2);

    Seen seen;
    CHECK(Watch(clients.Get(1), seen)->GetClientId() == 1);
    CHECK(DynamicCast<LlmServer>(servers.Get(1))->GetServerId() == 1);
    Listen<LlmRouter::RoutedTracedCallback>(
        routers.Get(0),
        "Routed",
        [](const LlmRequest&, const Address&) { ++g_seen->counts["routed"]; });
    Listen<LlmServerOutcome::TracedCallback>(
        servers.Get(1),
        "Outcome",
        [](const LlmRequest&, const LlmServerOutcome&) { ++g_seen->counts["served"]; });
    CHECK(Config::ConnectWithoutContextFailSafe(
        "/NodeList/*/ApplicationList/*/$ns3::LlmServer/Engine/Step",
        MakeCallback(+[](const LlmStep&) { ++g_seen->counts["steps"]; })));

    LlmStatsHelper stats("service/whole");
    stats.SetAttribute("Label", StringValue("mine"));
    stats.AddConfig("season", "winter");
    stats.AddConfig(network);
    stats.InstallAll();
    Simulator::Run();
    CHECK(LlmClientHelper::IsWorkloadExhausted(clients));
    CheckSummary(stats.Finish());
    CheckSummary(LlmSummary::Read("service/whole"));

    CHECK(seen.counts["sent"] == 2 && seen.counts["routed"] == 2 && seen.counts["served"] == 2);
    CHECK(seen.counts["first"] == 2 && seen.counts["tokens"] == 6 && seen.counts["steps"] == 6);
    // Both gaps of 250 ms are stalls, and each is 150 ms more than the reader needs.
    const LlmClientOutcome& second = seen.outcomes.at(1);
    CHECK(second.status == LlmStatus::COMPLETED && second.reason.empty() && !second.willRetry);
    CHECK(second.firstToken == Seconds(3) && second.finished == Seconds(3.5));
    CHECK(second.receivedTokens == 3 && second.stalls == 2 && second.stallTime == Seconds(0.5));
    CHECK(IsNear(second.lateness.GetSeconds(), 0.3));
    CHECK(second.server->server == 1U && second.server->cachedTokens == 32);
    Simulator::Destroy();
}

void
SendAt(double seconds, Ptr<LlmClient> client, uint32_t outputTokens)
{
    LlmRequest request;
    request.promptTokens = 40;
    request.outputTokens = outputTokens;
    Simulator::Schedule(Seconds(seconds), &LlmClient::Send, client, request);
}

/// The prompt takes a step at one server, and the reply three at the other.
void
RunDisaggregated(bool byHelper)
{
    NodeContainer nodes(4);
    const auto servers = InstallServers(NodeContainer(nodes.Get(0), nodes.Get(1)));
    Ptr<LlmRouter> router;
    if (byHelper)
    {
        router = DynamicCast<LlmRouter>(
            LlmRouterHelper().Install(nodes.Get(2), servers.Get(1), servers.Get(0)).Get(0));
    }
    else
    {
        router = CreateObject<LlmRouter>();
        router->AddPrefillServer(DynamicCast<LlmServer>(servers.Get(0))->GetDirectAddress());
        router->AddServer(DynamicCast<LlmServer>(servers.Get(1))->GetDirectAddress());
        nodes.Get(2)->AddApplication(router);
    }
    CHECK(router->AssignStreams(0) >= 0 && router->GetAddress() == router->GetDirectAddress());
    const auto clients = LlmClientHelper(router->GetDirectAddress()).Install(nodes.Get(3));
    Seen seen;
    SendAt(1, Watch(clients.Get(0), seen), 3);

    LlmStatsHelper stats("service/parts");
    stats.SetPart(0);
    stats.Install(servers);
    stats.Install(clients);
    Simulator::Run();
    stats.FinishPart();
    CHECK(IsNear(stats.MergeParts(1).Get("mean_e2el_ms"), 1000));
    const LlmServerOutcome& outcome = seen.outcomes.at(0).server.value();
    CHECK(outcome.prefillServer == 0U && outcome.server == 1U);
    CHECK(outcome.kvTransferStarted == Seconds(1.25));
    CHECK(outcome.kvTransferFinished == Seconds(1.25));
    LlmServerOutcome merged;
    merged.MergePrefill(outcome);
    CHECK(merged.arrived == Seconds(1) && merged.prefillServer == 0U);
    Simulator::Destroy();
}

void
RunFaultsOverTcp()
{
    auto network = CreateObject<LlmTopologyHelper>();
    network->Build(NodeContainer(2), NodeContainer(1));
    CHECK(network->AssignStreams(100) > 0 && !network->GetRouterNode());
    const NodeContainer& hosts = network->GetClientNodes();
    CHECK(network->GetBottleneck().Get(0)->GetNode() == network->GetServerNodes().Get(0));
    LlmTopologyHelper::AddOutage(network->GetLink(hosts.Get(1)), Seconds(0), Seconds(100));
    network->EnablePcap("service/capture");
    const auto server = DynamicCast<LlmServer>(InstallServers(network->GetServerNodes()).Get(0));
    const auto clients = LlmClientHelper(server->GetAddress()).Install(hosts);

    Seen seen;
    const auto client = Watch(clients.Get(0), seen);
    const auto cutOff = Watch(clients.Get(1), seen);
    CHECK(client->AssignStreams(0) == 1);
    SendAt(1, client, 100);
    Simulator::Schedule(Seconds(2), &LlmServer::Shutdown, server);
    Simulator::Schedule(Seconds(3), &LlmServer::Restart, server);
    SendAt(4, client, 1);
    SendAt(5, cutOff, 1);
    Simulator::Schedule(Seconds(6), &LlmClient::Vanish, cutOff);
    SendAt(7, client, 100);
    Simulator::Stop(Seconds(8));
    Simulator::Run();
    CHECK(server->GetEngine()->GetLoad().seated == 1);
    client->ReportUnfinished();
    server->ReportUnfinished();

    CHECK(seen.outcomes.size() == 4 && seen.outcomes[0].status == LlmStatus::FAILED);
    // A step, and two round trips of 40 ms: the handshake and the request.
    CHECK(IsNear(seen.outcomes[1].finished.value().GetSeconds(), 4.33, 0.001));
    CHECK(seen.outcomes[2].status == LlmStatus::FAILED && seen.outcomes[2].receivedTokens == 0);
    CHECK(seen.outcomes[3].status == LlmStatus::UNFINISHED);
    CHECK(std::filesystem::exists("service/capture-bottleneck.pcap"));
    Simulator::Destroy();
}

int
main()
{
    std::filesystem::remove_all("service");
    RunClusterWithoutLinks();
    RunDisaggregated(true);
    RunDisaggregated(false);
    RunFaultsOverTcp();
    return 0;
}
