// SPDX-License-Identifier: GPL-2.0-only

#include "model/workload/llm-random-variable.h"
#include "workload-fixture.h"

#include <cmath>
#include <numeric>
#include <set>

using namespace ns3;

namespace
{

using Requests = std::vector<LlmRequest>;

struct Moments
{
    double mean;
    double variance;

    double GetCv() const
    {
        return std::sqrt(variance) / mean;
    }
};

Moments
GetMoments(const std::vector<double>& values)
{
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    return {mean,
            std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count -
                mean * mean};
}

/// Of all requests, or of one client's.
Moments
GetGaps(const Requests& requests, std::optional<uint32_t> client = {})
{
    std::vector<double> gaps;
    std::optional<double> last;
    for (const auto& request : requests)
    {
        if (request.client == client.value_or(request.client))
        {
            const double time = request.sendTime.GetSeconds();
            if (last)
            {
                gaps.push_back(time - *last);
            }
            last = time;
        }
    }
    return GetMoments(gaps);
}

std::vector<double>
CountInWindows(const Requests& requests, double width, std::size_t windows)
{
    std::vector<double> counts(windows);
    for (const auto& request : requests)
    {
        ++counts.at(static_cast<std::size_t>(request.sendTime.GetSeconds() / width));
    }
    return counts;
}

/// Tolerances are about four standard errors.
class Synthetic : public WorkloadTest
{
  protected:
    static Ptr<LlmWorkload> Of(const Settings& settings)
    {
        return Make<LlmSyntheticWorkload>(settings);
    }

    static std::string Describe(const std::vector<Result>& outcomes)
    {
        std::ostringstream text;
        for (const auto& [request, outcome, ended] : outcomes)
        {
            text << request.index << ' ' << request.id << ' ' << request.client << ' '
                 << request.promptTokens << ' ' << request.GetMaxTokens() << ' ' << request.priority
                 << ' ' << request.conversation.value_or(0) << ' ' << request.turn << ' '
                 << request.sendTime << ' ' << ended << ' ' << outcome.receivedTokens << ' '
                 << outcome.server->cachedTokens;
            if (const auto& kind = request.requestClass)
            {
                text << ' ' << kind->name << ' ' << kind->slo.ttft.value_or(Time());
            }
            text << '\n';
        }
        return text.str();
    }
};

TEST_F(Synthetic, PoissonHoldsForAllClientsAndForEach)
{
    const auto requests = List(Of({{"Rate", "20"}, {"NumRequests", "40000"}}), 4);
    ASSERT_EQ(requests.size(), 40000U);
    EXPECT_NEAR(GetGaps(requests).mean, 0.05, 0.001);
    EXPECT_NEAR(GetGaps(requests).GetCv(), 1, 0.02);
    EXPECT_NEAR(GetGaps(requests, 3).mean, 0.2, 0.008);
    EXPECT_NEAR(GetGaps(requests, 3).GetCv(), 1, 0.04);
}

TEST_F(Synthetic, GammaGapsVaryByTheInverseRootOfBurstiness)
{
    for (const double burstiness : {0.25, 4.0})
    {
        Settings settings{{"Rate", "20"},
                          {"NumRequests", "40000"},
                          {"Burstiness", std::to_string(burstiness)}};
        const double cv = 1 / std::sqrt(burstiness);
        const auto together = GetGaps(List(Of(settings), 4));
        EXPECT_NEAR(together.mean, 0.05, 0.001 * cv);
        EXPECT_NEAR(together.GetCv(), cv, 0.04 * cv);
        settings["PerClient"] = "true";
        const auto own = GetGaps(List(Of(settings), 4), 1);
        EXPECT_NEAR(own.mean, 0.2, 0.008 * cv);
        EXPECT_NEAR(own.GetCv(), cv, 0.08 * cv);
    }
}

TEST_F(Synthetic, BurstyClientsDoNotAllOpenWithABurst)
{
    // Starting each client at an arrival would add about (1 / 0.1 - 1) / 2 requests a client.
    const auto requests = List(
        Of({{"Rate", "1000"}, {"Burstiness", "0.1"}, {"PerClient", "true"}, {"Duration", "2s"}}),
        1000);
    EXPECT_NEAR(static_cast<double>(requests.size()), 2000, 4 * std::sqrt(2000 * 10));
}

TEST_F(Synthetic, BurstsAreSynchronisedOrApart)
{
    Settings settings{{"Rate", "40"}, {"OnTime", "1s"}, {"OffTime", "3s"}, {"Duration", "2000s"}};
    const auto apart = List(Of(settings), 200);
    EXPECT_NEAR(static_cast<double>(apart.size()), 20000, 570);
    const auto steady = GetMoments(CountInWindows(apart, 1, 2000));
    EXPECT_LT(steady.variance / steady.mean, 1.5);
    // Each client keeps to its own second in four, so a gap is within 1 s of a multiple of 4 s.
    std::map<uint32_t, double> first;
    for (const auto& request : apart)
    {
        const double time = request.sendTime.GetSeconds();
        ASSERT_LE(
            std::abs(std::remainder(time - first.emplace(request.client, time).first->second, 4)),
            1);
    }

    settings["SyncBursts"] = "true";
    const auto together = List(Of(settings), 200);
    for (const auto& request : together)
    {
        ASSERT_LT(std::fmod(request.sendTime.GetSeconds(), 4), 1);
    }
    // A quarter of the windows have Poisson(40): the variance is 10 + 40 * 40 * 3 / 16.
    const auto bursty = GetMoments(CountInWindows(together, 1, 2000));
    EXPECT_NEAR(bursty.mean, 10, 0.3);
    EXPECT_NEAR(bursty.variance, 310, 18);
}

TEST_F(Synthetic, RandomBurstsMatchTheInterruptedPoissonProcess)
{
    // Its gaps have a squared CV of 1 + 2 r a / (a + b)^2, where a and b are the rates of leaving
    // the on and the off state.
    const auto gaps = GetGaps(List(Of({{"Rate", "10"},
                                       {"OnTime", "ns3::ExponentialRandomVariable[Mean=0.5]"},
                                       {"OffTime", "ns3::ExponentialRandomVariable[Mean=1]"},
                                       {"NumRequests", "40000"}})));
    EXPECT_NEAR(gaps.mean, 0.3, 0.015);
    EXPECT_NEAR(gaps.GetCv(), std::sqrt(1 + 2.0 * 10 * 2 / 9), 0.08);
}

TEST_F(Synthetic, TheRateFollowsItsScheduleAndALastZeroEndsIt)
{
    const auto requests = List(Of({{"RateSchedule", "0s:10,500s:0,1000s:40,25min:0"}}));
    const auto counts = CountInWindows(requests, 1, 1500);
    for (const auto& [start, rate] : {std::pair(0, 10.0), {500, 0.0}, {1000, 40.0}})
    {
        const auto phase = GetMoments({counts.begin() + start, counts.begin() + start + 500});
        EXPECT_NEAR(phase.mean, rate, 4 * std::sqrt(rate / 500));
        EXPECT_NEAR(phase.variance, rate, rate / 4);
    }
}

TEST_F(Synthetic, GapsComeFromAnyVariable)
{
    const Settings settings{{"InterArrival", "ns3::UniformRandomVariable[Min=1|Max=3]"},
                            {"NumRequests", "20000"}};
    const auto gaps = GetGaps(List(Of(settings), 2));
    EXPECT_NEAR(gaps.mean, 2, 0.02);
    EXPECT_NEAR(gaps.variance, 1.0 / 3, 0.01);

    const auto regular = List(Of({{"InterArrival", "100ms"}, {"Duration", "1000s"}}));
    ASSERT_EQ(regular.size(), 10000U);
    EXPECT_EQ(regular.back().sendTime, MilliSeconds(999'900));

    const auto own = GetGaps(List(Of({{"InterArrival", "2s"}, {"PerClient", "true"}}), 5), 2);
    EXPECT_NEAR(own.mean, 2, 1e-8);
    EXPECT_NEAR(own.variance, 0, 1e-8);

    // Bursts make each client draw its own gaps, but these are still those of all together.
    EXPECT_EQ(List(Of({{"InterArrival", "100ms"},
                       {"OnTime", "1s"},
                       {"OffTime", "1s"},
                       {"Duration", "100s"}}),
                   5)
                  .size(),
              500U);

    const auto atOnce = Of({});
    atOnce->SetAttribute("Rate", DoubleValue(INFINITY));
    EXPECT_EQ(List(atOnce).at(99).sendTime, Time());
}

TEST_F(Synthetic, LengthsAreRoundedClippedAndAtLeastOne)
{
    const auto workload =
        Of({{"OutputTokens", "ns3::SequentialRandomVariable[Min=-0.6|Max=9|Increment=1.1]"},
            {"MaxOutputTokens", "4"},
            {"MaxTokens", "64"},
            {"NumRequests", "7"}});
    const auto prompts =
        CreateObjectWithAttributes<ConstantRandomVariable>("Constant", DoubleValue(7.5));
    workload->SetAttribute("PromptTokens", PointerValue(prompts));
    std::vector<uint32_t> outputs;
    for (const auto& request : List(workload))
    {
        EXPECT_EQ(request.promptTokens, 8U);
        EXPECT_EQ(request.maxTokens, 64U);
        outputs.push_back(request.outputTokens);
    }
    EXPECT_EQ(outputs, (std::vector<uint32_t>{1, 1, 2, 3, 4, 4, 4}));
}

TEST_F(Synthetic, OneSettingLeavesTheOtherDrawsAlone)
{
    const auto plain = List(Of({}), 1);
    const auto bursty = List(Of({{"Burstiness", "0.5"}}), 7);
    const auto longer = List(Of({{"PromptTokens", "9000"}}), 3);
    const auto other = Of({});
    other->AssignStreams(5000);
    const auto elsewhere = List(other);
    ASSERT_EQ(plain.size(), 100U);
    for (std::size_t i = 0; i < plain.size(); ++i)
    {
        EXPECT_EQ(plain[i].promptTokens, bursty.at(i).promptTokens);
        EXPECT_EQ(plain[i].outputTokens, longer.at(i).outputTokens);
        EXPECT_EQ(plain[i].sendTime, longer[i].sendTime);
        EXPECT_NE(plain[i].sendTime, elsewhere.at(i).sendTime);
    }
}

TEST_F(Synthetic, ClassesHaveTheirOwnPatternLengthsPriorityAndSlo)
{
    const auto requests =
        List(Of({{"Rate", "8"},
                 {"Duration", "2000s"},
                 {"OutputTokens", "5"},
                 {"Classes",
                  "chat: share=3 clients=2 slo=ttft:1s,tpot:50ms; code: promptTokens=77; batch: "
                  "interArrival=10s priority=-2 OutputTokens=900"}}),
             5);
    std::map<std::string, Requests> byClass;
    std::map<std::string, std::set<uint32_t>> clients;
    for (const auto& request : requests)
    {
        byClass[request.requestClass->name].push_back(request);
        clients[request.requestClass->name].insert(request.client);
    }
    EXPECT_TRUE(std::is_sorted(requests.begin(), requests.end(), [](const auto& a, const auto& b) {
        return a.sendTime < b.sendTime;
    }));
    EXPECT_NEAR(static_cast<double>(byClass["chat"].size()), 12000, 440);
    EXPECT_NEAR(static_cast<double>(byClass["code"].size()), 4000, 250);
    EXPECT_EQ(byClass["batch"].size(), 200U);
    EXPECT_EQ(clients["chat"], (std::set<uint32_t>{0, 1}));
    EXPECT_EQ(clients["batch"], (std::set<uint32_t>{2, 3, 4}));
    EXPECT_EQ(byClass["chat"][0].requestClass->slo.tpot, MilliSeconds(50));
    EXPECT_FALSE(byClass["code"][0].requestClass->slo.IsSet());
    EXPECT_EQ(byClass["code"][0].promptTokens, 77U);
    EXPECT_EQ(byClass["code"][0].outputTokens, 5U);
    EXPECT_EQ(byClass["batch"][0].outputTokens, 900U);
    EXPECT_EQ(byClass["batch"][0].priority, -2);
}

TEST_F(Synthetic, BadSettingsAreRefusedByName)
{
    const std::vector<std::pair<Settings, std::string>> cases{
        {{{"Rate", "-1"}}, "ns3::LlmPacedWorkload::Rate"},
        {{{"Rate", "1e-12"}}, "31 years"},
        {{{"Rate", "1"}, {"InterArrival", "2s"}}, "only one of"},
        {{{"Burstiness", "0"}}, "ns3::LlmPacedWorkload::Burstiness"},
        {{{"Burstiness", "2"}, {"Concurrency", "2"}}, "ns3::LlmPacedWorkload::Burstiness needs"},
        {{{"OnTime", "1s"}}, "ns3::LlmPacedWorkload::OffTime"},
        {{{"OnTime", "0s"}, {"OffTime", "0s"}}, "ns3::LlmPacedWorkload::OnTime is too short"},
        {{{"SyncBursts", "true"}}, "ns3::LlmPacedWorkload::SyncBursts"},
        {{{"ThinkTime", "1s"}}, "ns3::LlmPacedWorkload::ThinkTime needs"},
        {{{"ThinkTime", "12"}, {"Turns", "2"}}, "with a unit"},
        {{{"RateSchedule", "5s:1"}}, "rise from 0s"},
        {{{"RateSchedule", "0s:0"}}, "no rate"},
        {{{"InterArrival", "0s"}, {"Duration", "1s"}}, "never end"},
        {{{"PromptTokens", "0"}}, "ns3::LlmSyntheticWorkload::PromptTokens"},
        {{{"PromptTokens", "12.5"}}, "whole number"},
        {{{"PromptTokens", "32k"}}, "32k"},
        {{{"OutputTokens", "ns3::ConstantRandomVariable[Constant=1e12]"}}, "drew 1e+12"},
        {{{"FollowUpTokens", "5"}}, "ns3::LlmSyntheticWorkload::Turns"},
        {{{"Slo", "fast"}}, "SLO"},
        {{{"Classes", "a: rat=1"}}, "no attribute 'rat'"},
        {{{"Classes", "a: priority=0.5"}}, "priority"},
        {{{"Classes", "a; a"}}, "two classes"},
        {{{"Classes", "a: clients=1; b"}}, "more than 1 clients"},
        {{{"Classes", "a: rate=1"}, {"Rate", "2"}}, "no effect"},
        {{{"Export", "/nonexistent/folder/file"}}, "cannot write"},
    };
    for (const auto& [settings, message] : cases)
    {
        EXPECT_PRED2(Contains, Refusal(Of(settings)), message);
    }
    const auto used = Of({});
    List(used);
    EXPECT_PRED2(Contains, Refusal(used), "one run");
    EXPECT_THROW(used->SetAttribute("Rate", DoubleValue(1)), LlmError);
}

TEST(RandomVariableText, IsReadStrictly)
{
    EXPECT_EQ(llm::ParseRandomVariable(" ns3::UniformRandomVariable[Min = 1e3 | max=1000] ", "x")
                  ->GetValue(),
              1000);
    for (const auto* text : {"Nothing",
                             "Exponential[Mn=1]",
                             "Exponential[Mean=1k]",
                             "Exponential[Mean=1",
                             "Exponential[Mean=1|Mean=2]",
                             "Exponential[Mean=-1]",
                             "Exponential[Stream=1]",
                             "Uniform[Min=5]",
                             "Normal[Variance=-1]",
                             "Normal[Bound=0]",
                             "Pareto[Scale=5|Bound=2]",
                             "Zeta[Alpha=1]",
                             "Zipf[N=2.5]",
                             "Triangular[Min=0|Max=9|Mean=1]",
                             "Sequential[Min=0|Max=9|Increment=ns3::UniformRandomVariable]",
                             "Empirical",
                             "Deterministic"})
    {
        auto full = std::string("ns3::") + text;
        full.insert(std::min(full.find('['), full.size()), "RandomVariable");
        EXPECT_THROW(llm::ParseRandomVariable(full, "x"), LlmError) << full;
    }
    EXPECT_THROW(llm::ParseRandomVariable("ns3::Node", "x"), LlmError);
    for (const std::string type : {"Uniform",
                                   "Constant",
                                   "Exponential",
                                   "Pareto",
                                   "Weibull",
                                   "Normal",
                                   "LogNormal",
                                   "Gamma",
                                   "Erlang",
                                   "Triangular",
                                   "Zipf",
                                   "Zeta"})
    {
        EXPECT_NO_THROW(llm::ParseRandomVariable("ns3::" + type + "RandomVariable", "x")) << type;
    }
}

TEST_F(Synthetic, AClosedLoopObeysTheResponseTimeLaw)
{
    // 10 users, 2 s of thought, and one seat that serves in 0.3 s on average.
    serverHelper.SetEngineAttribute("MaxBatch", UintegerValue(1));
    const auto outcomes = Serve(Of({{"Concurrency", "10"},
                                    {"ThinkTime", "ns3::ExponentialRandomVariable[Mean=2]"},
                                    {"PromptTokens", "1"},
                                    {"OutputTokens", "ns3::ExponentialRandomVariable[Mean=30]"},
                                    {"Duration", "6000s"}}),
                                3);
    double response = 0;
    for (const auto& result : outcomes)
    {
        response += (result.ended - result.request.sendTime).GetSeconds() /
                    static_cast<double>(outcomes.size());
    }
    const double throughput = static_cast<double>(outcomes.size()) / 6000;
    EXPECT_NEAR(response, 10 / throughput - 2, 0.06);
    // Mean-value analysis of the machine-repair model gives the throughput itself.
    double expected = 0;
    double queue = 0;
    for (int users = 1; users <= 10; ++users)
    {
        const double wait = 0.3 * (1 + queue);
        expected = users / (2 + wait);
        queue = expected * wait;
    }
    EXPECT_NEAR(throughput, expected, 0.03 * expected);
}

TEST_F(Synthetic, DistanceSlowsAClosedLoop)
{
    // A cycle is 10 steps of 10 ms, a round trip and 100 ms of thought.
    for (const auto& [delay, cycle] : {std::pair("5ms", 0.21), {"100ms", 0.4}})
    {
        const auto network =
            CreateObjectWithAttributes<LlmTopologyHelper>("LinkDelay", StringValue(delay));
        network->Build(1);
        AddServer(network->GetServerNodes().Get(0));
        Install(Of({{"Concurrency", "1"},
                    {"ThinkTime", "100ms"},
                    {"PromptTokens", "10"},
                    {"OutputTokens", "10"},
                    {"NumRequests", "12"}}),
                network->GetClientNodes());
        Simulator::Run();
        EXPECT_NEAR((results.at(11).ended - results.at(1).ended).GetSeconds() / 10, cycle, 0.001);
        Reset();
    }
}

TEST_F(Synthetic, ClosedLoopUsersWithoutThoughtMissNoStep)
{
    const auto outcomes = Serve(Of({{"Concurrency", "4"},
                                    {"OutputTokens", "3"},
                                    {"PromptTokens", "1"},
                                    {"NumRequests", "22"}}),
                                2);
    ASSERT_EQ(outcomes.size(), 22U);
    for (const auto& result : outcomes)
    {
        EXPECT_EQ(result.request.sendTime, MilliSeconds(30 * (result.request.index / 4)));
        EXPECT_EQ(result.ended - result.request.sendTime, MilliSeconds(30));
    }
}

TEST_F(Synthetic, TurnsWaitGrowAndHitTheCache)
{
    const auto outcomes = Serve(Of({{"InterArrival", "100s"},
                                    {"Turns", "3"},
                                    {"ThinkTime", "1s"},
                                    {"SystemPromptTokens", "64"},
                                    {"PromptTokens", "100"},
                                    {"FollowUpTokens", "20"},
                                    {"OutputTokens", "40"},
                                    {"NumRequests", "5"}}),
                                4);
    ASSERT_EQ(outcomes.size(), 5U);
    // The earlier prompt and its reply, less the last token, are cached in whole blocks of 16.
    const std::array<uint32_t, 5> prompts{164, 224, 284, 164, 224};
    const std::array<uint32_t, 5> cached{0, 192, 256, 64, 192};
    const std::array<int64_t, 5> sentMs{0, 1400, 2800, 100'000, 101'400};
    for (std::size_t i = 0; i < outcomes.size(); ++i)
    {
        const auto& request = outcomes[i].request;
        EXPECT_EQ(request.promptTokens, prompts.at(i));
        EXPECT_EQ(outcomes[i].outcome.server->cachedTokens, cached.at(i));
        EXPECT_EQ(request.sendTime, MilliSeconds(sentMs.at(i)));
        EXPECT_EQ(request.conversation, i / 3);
        EXPECT_EQ(request.turn, i % 3);
        EXPECT_EQ(request.client, outcomes[i / 3 * 3].request.client);
    }
}

TEST_F(Synthetic, EachSystemPromptMissesOnce)
{
    const auto outcomes = Serve(Of({{"InterArrival", "1s"},
                                    {"SystemPromptTokens", "320"},
                                    {"SystemPrompts", "3"},
                                    {"OutputTokens", "1"}}));
    EXPECT_EQ(std::count_if(
                  outcomes.begin(),
                  outcomes.end(),
                  [](const auto& result) { return result.outcome.server->cachedTokens == 320; }),
              97);
}

TEST_F(Synthetic, ATurnFollowsOnlyTheLastAttemptEvenIfThatFailed)
{
    Config::SetDefault("ns3::LlmClient::Timeout", TimeValue(MilliSeconds(55)));
    Config::SetDefault("ns3::LlmClient::MaxRetries", UintegerValue(1));
    Config::SetDefault("ns3::LlmClient::RetryJitter", DoubleValue(0));
    const auto outcomes = Serve(
        Of({{"Concurrency", "1"}, {"Turns", "2"}, {"OutputTokens", "100"}, {"NumRequests", "2"}}));
    ASSERT_EQ(outcomes.size(), 4U);
    EXPECT_EQ(outcomes[2].request.turn, 1U);
    EXPECT_EQ(outcomes[2].request.sendTime, MilliSeconds(55 + 1000 + 55));
}

TEST_F(Synthetic, EveryPolicyIsAskedTheSame)
{
    const Settings settings{{"Concurrency", "6"},
                            {"Turns", "ns3::UniformRandomVariable[Min=1|Max=5]"},
                            {"ThinkTime", "ns3::ExponentialRandomVariable[Mean=1]"}};
    const auto first = Serve(Of(settings), 3);
    serverHelper.SetScheduler("static");
    const auto second = Serve(Of(settings), 3);
    ASSERT_EQ(first.size(), 100U);
    EXPECT_NE(first.back().ended, second.back().ended);
    for (std::size_t i = 0; i < first.size(); ++i)
    {
        EXPECT_EQ(first[i].request.promptTokens, second.at(i).request.promptTokens);
        EXPECT_EQ(first[i].request.outputTokens, second[i].request.outputTokens);
    }
}

TEST_F(Synthetic, AReplayedExportGivesTheSameRun)
{
    const std::string random = "ns3::ExponentialRandomVariable[Mean=2]";
    const std::string path = folder / "export.jsonl";
    serverHelper.SetKvCacheAttribute("Capacity", UintegerValue(12000));
    for (auto settings : std::vector<Settings>{
             {{"Rate", "9"}, {"MaxTokens", "300"}, {"ClassName", "say \"hi\", \xe9"}},
             {{"Turns", "3"}, {"ThinkTime", random}},
             {{"Rate", "0.1"}, {"Concurrency", "2"}, {"Turns", "3"}},
             {{"Concurrency", "5"}, {"Turns", "2"}, {"ThinkTime", random}, {"Duration", "40s"}},
             {{"NumRequests", "200"},
              {"Classes",
               "a: rate=2 turns=2 slo=ttft:1s; b: concurrency=3 clients=1 priority=-1; c: "
               "concurrency=2 thinkTime=" +
                   random}}})
    {
        settings.insert({{"Export", path}, {"SystemPromptTokens", "100"}});
        const auto original = Serve(Of(settings), 3);
        ASSERT_GT(original.size(), 40U);
        EXPECT_GE(original.back().outcome.server->cachedTokens, 96U);
        const auto replay = Make<LlmTraceWorkload>({{"File", path}, {"Export", path + "2"}});
        EXPECT_EQ(Describe(Serve(replay, replay->GetInfo().clients)), Describe(original));
        EXPECT_EQ(Read(path + "2"), Read(path));
        EXPECT_EQ(TakeWarnings(), "");
    }
}

TEST_F(Synthetic, AFasterServerOutrunsTheExportOfATimedClosedLoop)
{
    const std::string path = folder / "export.jsonl";
    EXPECT_EQ(Serve(Of({{"Concurrency", "1"},
                        {"Duration", "1s"},
                        {"OutputTokens", "10"},
                        {"Export", path}}))
                  .size(),
              10U);
    serverHelper.SetCostModel("linear", "StepTime", TimeValue(MilliSeconds(5)));
    EXPECT_EQ(Serve(Make<LlmTraceWorkload>({{"File", path}})).at(9).ended, MilliSeconds(500));
    EXPECT_PRED2(Contains, TakeWarnings(), "ran out of requests");
}

TEST_F(Synthetic, AnExportAppearsWholeOrNotAtAll)
{
    const auto path = Write("earlier");
    for (const bool finish : {false, true})
    {
        auto workload = Of({{"InterArrival", "1s"}, {"Export", path}});
        workload->Start(1);
        workload->Next();
        EXPECT_EQ(Read(path), "earlier");
        if (finish)
        {
            workload->Finish();
        }
        workload = nullptr;
        EXPECT_EQ(Contains(Read(path), "arrival_ns"), finish);
        EXPECT_EQ(Contains(TakeWarnings(), "not exported"), !finish);
        EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
    }
}

TEST_F(Synthetic, SeveralInstallsKeepIdsApartAndFollowStartTimes)
{
    const Settings settings{{"Concurrency", "2"},
                            {"NumRequests", "4"},
                            {"OutputTokens", "1"},
                            {"ThinkTime", "1s"}};
    auto clients = Install(Of(settings), 2);
    auto later = Install(Of(settings), 2);
    later.Start(Seconds(5));
    clients.Add(later);
    EXPECT_EQ(LlmClientHelper::AssignStreams(clients, 0), 4);
    EXPECT_FALSE(LlmClientHelper::IsWorkloadExhausted(clients));
    Simulator::Stop(MilliSeconds(5500));
    Simulator::Run();
    EXPECT_FALSE(LlmClientHelper::IsWorkloadExhausted(clients));
    Simulator::Run();
    EXPECT_TRUE(LlmClientHelper::IsWorkloadExhausted(clients));
    ASSERT_EQ(results.size(), 8U);
    EXPECT_EQ(results[3].request.id, "");
    EXPECT_EQ(results[7].request.id, "w1-3");
    EXPECT_EQ(results[7].request.client, 3U);
    EXPECT_EQ(results[7].request.sendTime, MilliSeconds(6010));
}

TEST_F(Synthetic, AStoppedClientLeavesTheClosedLoopToTheOthers)
{
    const auto clients = Install(Of({{"Concurrency", "2"}, {"OutputTokens", "10"}}), 2);
    clients.Get(0)->SetStopTime(MilliSeconds(150));
    Simulator::Run();
    ASSERT_EQ(results.size(), 100U);
    EXPECT_EQ(std::count_if(
                  results.begin(),
                  results.end(),
                  [](const auto& result) { return result.outcome.status == LlmStatus::FAILED; }),
              2);
    EXPECT_PRED2(Contains, TakeWarnings(), "left a closed loop");
}

} // namespace
