// SPDX-License-Identifier: GPL-2.0-only

// The engine against queueing theory, vLLM's published rules and bugs known from other simulators.

#include "leak-allowance.h"
#include "test/llm-engine-bench.h"
#include "test/llm-sample.h"

#include "ns3/config.h"
#include "ns3/llm-client-helper.h"
#include "ns3/llm-client.h"
#include "ns3/llm-server.h"
#include "ns3/node.h"
#include "ns3/random-variable-stream.h"

#include <gtest/gtest.h>

namespace ns3::llm
{

namespace
{

using Times = std::vector<double>;
using Counts = std::vector<uint32_t>;

const std::string CHUNKED = "StepTime=1s Scheduler=Chunked ";

/// Collects each step as "uid:tokens ...", with a star where a member yields a token.
void
RecordSteps(EngineBench& bench, std::vector<std::string>& steps)
{
    bench.Listen<const LlmStep&>("Step", [&steps](const LlmStep& step) {
        auto& text = steps.emplace_back();
        for (const auto& [request, prefill, output] : step.members)
        {
            text += (text.empty() ? "" : " ") + std::to_string(request->uid) + ":" +
                    std::to_string(std::max(prefill, output)) + (output > 0 ? "*" : "");
        }
    });
}

Counts
GetCounts(const EngineBench& bench, uint32_t LlmServerOutcome::*count)
{
    Counts counts;
    for (const auto& outcome : bench.outcomes)
    {
        counts.push_back(outcome.*count);
    }
    return counts;
}

/// The message of the LlmError that the action throws.
std::string
CatchError(const std::function<void()>& action)
{
    try
    {
        action();
    }
    catch (const LlmError& error)
    {
        return error.what();
    }
    return "no error";
}

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

/// One seat, Poisson arrivals and a service of 10 ms a token, whose length is drawn evenly from a
/// list. The Pollaczek-Khinchine formula gives the mean wait.
void
ExpectPollaczekKhinchine(const std::string& policy, const Counts& lengths, double load)
{
    double mean = 0;
    double meanSquare = 0;
    for (const auto length : lengths)
    {
        mean += 0.01 * length / lengths.size();
        meanSquare += 0.01 * length * 0.01 * length / lengths.size();
    }
    const double rate = load / mean;
    const auto gap = CreateObject<ExponentialRandomVariable>();
    const auto choice = CreateObject<UniformRandomVariable>();
    gap->SetStream(1);
    choice->SetStream(2);

    // Waits are correlated, so the error is taken from the means of independent runs.
    std::vector<double> waits;
    for (int run = 0; run < 20; ++run)
    {
        EngineBench bench("MaxBatch=1 StepTime=10ms Scheduler=" + policy);
        double time = 0;
        for (int i = 0; i < 2500; ++i)
        {
            bench.Add(time += gap->GetValue(1 / rate, 0),
                      1,
                      lengths[choice->GetInteger(0, lengths.size() - 1)]);
        }
        bench.Run();
        waits.push_back(Mean(bench.GetDelays(SCHEDULED)));
    }
    const double expected = rate * meanSquare / (2 * (1 - load));
    const double error = StandardDeviation(waits) / std::sqrt(waits.size());
    EXPECT_NEAR(Mean(waits), expected, 3 * error);
    EXPECT_LT(error, 0.03 * expected) << "the sample must be large enough to tell";
    std::cout << "mean wait " << Mean(waits) << " +- " << error << " s, theory " << expected
              << " s\n";
}

TEST(Queueing, OneSeatIsMD1)
{
    ExpectPollaczekKhinchine("Static", {10}, 0.5);
}

TEST(Queueing, OneSeatIsMG1)
{
    ExpectPollaczekKhinchine("Chunked", {1, 2, 7, 30}, 0.6);
}

TEST(Steps, AnArrivalAtAStepsEndJoinsTheNextWhateverTheOrderOfEvents)
{
    EngineBench bench("StepTime=1s");
    bench.Add(0, 1, 9);
    bench.Add(3, 1, 1);
    // Scheduled long after the step's own event, and through a chain of events of no delay.
    RunAt(Seconds(4.5), [&] { RunAt(Seconds(5), [&] { bench.Add(5, 1, 1); }); });
    bench.Run();
    EXPECT_EQ(bench.GetTimes(SCHEDULED), (Times{0, 3, 5}));
}

TEST(Steps, MaxTokensIsReservedAndEndsAReply)
{
    EngineBench bench("StepTime=1s Capacity=100");
    bench.Add(0, 10, 2).maxTokens = 60;
    bench.Add(0, 28, 50).maxTokens = 3; // 70 + 31 is one too many
    bench.Run();
    EXPECT_EQ(bench.GetTimes(FINISHED), (Times{2, 5}));
}

TEST(Chunked, FollowsVllmsExampleWithABudgetOf2048)
{
    EngineBench bench(CHUNKED + "TokenBudget=2048");
    std::vector<std::string> steps;
    RecordSteps(bench, steps);
    for (const auto& [prompt, output] : {std::pair{1, 3}, {1, 3}, {2046 + 3000, 1}, {500, 1}})
    {
        bench.Add(0, prompt, output);
    }
    bench.Run();
    EXPECT_EQ(steps,
              (std::vector<std::string>{"0:1* 1:1* 2:2046",
                                        "0:1* 1:1* 2:2046",
                                        "0:1* 1:1* 2:954* 3:500*"}));
}

TEST(Chunked, DecodeFirstSparesDecodesBehindAPromptThatRunsOutOfMemory)
{
    const auto run = [](const std::string& settings) {
        EngineBench bench(CHUNKED + "Order=Priority Capacity=20 BlockSize=4 PrefillChunk=4 " +
                          settings);
        std::vector<std::string> steps;
        RecordSteps(bench, steps);
        bench.Add(0, 1, 4);
        bench.Add(0, 16, 1).priority = 1; // Finds no fourth block at 3 s
        bench.Add(1, 1, 3);
        bench.Run();
        return steps.at(3);
    };
    EXPECT_EQ(run("DecodeFirst=false"), "0:1* 2:0");
    EXPECT_EQ(run("DecodeFirst=true"), "0:1* 2:1*");
}

TEST(Chunked, AsyncSchedulingSeesArrivalsAndFreeSeatsAStepLater)
{
    const auto run = [](const std::string& settings) {
        EngineBench bench(CHUNKED + "MaxBatch=2 " + settings);
        bench.Add(0, 1, 9);
        bench.Add(0.5, 1, 2);
        bench.Add(0.5, 1, 1);
        bench.Run();
        return bench.GetTimes(SCHEDULED);
    };
    EXPECT_EQ(run("AsyncScheduling=false"), (Times{0, 1, 3}));
    EXPECT_EQ(run("AsyncScheduling=true"), (Times{0, 2, 5}));
}

TEST(PrefillFirst, PausesDecodesForWholePrompts)
{
    EngineBench bench("StepTime=1s Scheduler=PrefillFirst TokenBudget=100");
    std::vector<std::string> steps;
    RecordSteps(bench, steps);
    bench.Add(0, 10, 3);
    bench.Add(1.5, 60, 2);
    bench.Add(1.5, 150, 1); // More than the budget, so it gets a step of its own
    bench.Run();
    EXPECT_EQ(
        steps,
        (std::vector<std::string>{"0:10*", "0:1*", "0:0 1:60*", "0:0 1:0 2:150*", "0:1* 1:1*"}));
}

TEST(Preemption, KeepsTheFirstTokenAndCountsEveryTokenOnce)
{
    // Four blocks of four tokens. At 5 s request 0 needs its third, and request 1 must go.
    for (const bool cache : {false, true})
    {
        EngineBench bench(CHUNKED +
                          "Capacity=16 BlockSize=4 PrefixCache=" + (cache ? "true" : "false"));
        Times tokens;
        std::vector<std::string> steps;
        RecordSteps(bench, steps);
        bench.Listen<const LlmRequest&, uint32_t>("Tokens",
                                                  [&](const LlmRequest& request, uint32_t count) {
                                                      tokens.insert(tokens.end(),
                                                                    request.uid == 1 ? count : 0,
                                                                    Simulator::Now().GetSeconds());
                                                  });
        bench.Add(0, 4, 8);
        bench.Add(0, 4, 7);
        bench.Run();
        EXPECT_EQ(tokens, (Times{1, 2, 3, 4, 5, 9, 10}));
        EXPECT_EQ(bench.GetTimes(SCHEDULED), (Times{0, 0}));
        EXPECT_EQ(bench.GetTimes(FIRST_TOKEN), (Times{1, 1}));
        EXPECT_EQ(bench.GetTimes(FINISHED), (Times{8, 10}));
        EXPECT_EQ(GetCounts(bench, &LlmServerOutcome::preemptions), (Counts{0, 1}));
        EXPECT_EQ(bench.outcomes[1].cachedTokens, 0) << "finding its own blocks is no prefix hit";
        EXPECT_EQ(bench.engine->GetStats().outputTokens, 15);
        // Of its nine tokens, the first block outlives request 0's growth.
        EXPECT_EQ(steps.at(8), cache ? "1:5*" : "1:9*");
    }
}

TEST(Preemption, ATinyPoolNeverLivelocks)
{
    for (const std::string policy : {"Chunked",
                                     "Chunked AdmitWholePrompt=false AsyncScheduling=true",
                                     "PrefillFirst Watermark=0.5"})
    {
        for (const std::string order : {"Fcfs", "Priority", "Shortest", "Fair"})
        {
            SCOPED_TRACE(policy + " " + order);
            EngineBench bench("StepTime=1s Capacity=32 BlockSize=4 PrefillChunk=3 Scheduler=" +
                              policy + " Order=" + order);
            for (int i = 0; i < 12; ++i)
            {
                bench.Add(i, 4 + i, 28 - i).priority = -i; // Each needs the whole pool in the end
            }
            bench.Run(Hours(1));
            EXPECT_GT(Percentile(bench.GetTimes(FINISHED), 0), 0);
            EXPECT_GT(bench.engine->GetStats().preemptions, 0);
        }
    }
}

TEST(Preemption, PriorityChoosesTheLeastUrgent)
{
    EngineBench bench(CHUNKED + "Capacity=16 BlockSize=4 Order=Priority");
    bench.Add(0, 4, 8).priority = 1;
    bench.Add(1, 4, 7);
    bench.Run();
    EXPECT_EQ(GetCounts(bench, &LlmServerOutcome::preemptions), (Counts{1, 0}));
}

TEST(Memory, AFailedAdmissionAndACancelLeakNothing)
{
    EngineBench bench(CHUNKED + "Capacity=64 BlockSize=16");
    Counts used;
    bench.Listen<uint64_t, uint64_t>("KvTokens",
                                     [&](uint64_t, uint64_t tokens) { used.push_back(tokens); });
    bench.Add(0, 40, 8).segments = {{1, 16}};
    bench.Add(0, 40, 8).segments = {{1, 16}}; // Hits a block, and lacks one of the two others
    bench.Add(9, 63, 1);
    RunAt(Seconds(2.5), [&] { bench.engine->Cancel(1); });
    RunAt(Seconds(4.5), [&] { bench.engine->Cancel(0); });
    bench.Run();
    EXPECT_EQ(used, (Counts{48, 0, 64, 0}));
    EXPECT_EQ(bench.outcomes[0].reason, "cancelled");
    EXPECT_EQ(bench.GetTimes(FINISHED), (Times{-1, -1, 10}));
}

/// The cached tokens of prompts that are made of these segments and come one after the other.
Counts
CountHits(const std::string& settings,
          const std::vector<std::vector<LlmSegment>>& prompts,
          double gap = 10)
{
    EngineBench bench(CHUNKED + settings);
    for (const auto& segments : prompts)
    {
        auto& request = bench.Add(gap * bench.requests.size(), 0, 1);
        request.segments = segments;
        for (const auto& segment : segments)
        {
            request.promptTokens += segment.tokens;
        }
    }
    bench.Run();
    return GetCounts(bench, &LlmServerOutcome::cachedTokens);
}

TEST(PrefixCache, TheLastTokenIsAlwaysComputed)
{
    EXPECT_EQ(CountHits("", {{{1, 64}}, {{1, 64}}, {{1, 65}}}), (Counts{0, 48, 64}));
}

TEST(PrefixCache, AnIdAfterAnotherPrefixIsAnotherText)
{
    EXPECT_EQ(
        CountHits("", {{{1, 16}, {7, 17}}, {{2, 16}, {8, 17}}, {{2, 16}, {7, 17}}, {{7, 17}}}),
        (Counts{0, 0, 16, 0}));
}

TEST(PrefixCache, BlocksCanBeHitInTheStepThatComputesThem)
{
    EXPECT_EQ(CountHits("", {{{1, 40}}, {{1, 40}}}, 0), (Counts{0, 32}));
    EXPECT_EQ(CountHits("PrefixCache=false", {{{1, 40}}, {{1, 40}}}), (Counts{0, 0}));
}

TEST(PrefixCache, EvictsTheOldestPromptFromItsEnd)
{
    // Eight blocks: the third prompt takes the two unused ones and the last of the first prompt.
    EXPECT_EQ(CountHits("Capacity=128", {{{1, 48}}, {{2, 48}}, {{3, 48}}, {{1, 48}}}),
              (Counts{0, 0, 0, 32}));
    EXPECT_EQ(CountHits("Capacity=128", {{{1, 48}}, {{2, 48}}, {{3, 64}}, {{1, 48}}}),
              (Counts{0, 0, 0, 16}));
}

TEST(PrefixCache, ANextTurnHitsTheReply)
{
    EngineBench bench(CHUNKED);
    bench.Add(0, 20, 44).segments = {{1, 64}};
    bench.Add(99, 80, 1).segments = {{1, 64}, {2, 16}};
    bench.Run();
    EXPECT_EQ(bench.outcomes[1].cachedTokens, 48) << "the reply's last token has no KV";
}

TEST(QueueOrder, ShortestGoesByPromptAndMaxTokens)
{
    EngineBench bench("StepTime=1s MaxBatch=1 Order=Shortest");
    bench.Add(0, 5, 1).maxTokens = 50;
    bench.Add(0, 20, 1);
    bench.Add(0, 1, 3);
    bench.Run();
    EXPECT_EQ(bench.GetTimes(SCHEDULED), (Times{4, 3, 0}));
}

TEST(QueueOrder, AgingBoundsStarvation)
{
    // Urgent requests keep the one seat busy for 100 s. The other is three levels less urgent.
    const auto getStart = [](const std::string& aging) {
        EngineBench bench("StepTime=1s MaxBatch=1 Order=Priority Aging=" + aging);
        bench.Add(0, 1, 1).priority = 3;
        for (int second = 0; second < 100; ++second)
        {
            bench.Add(second, 1, 1);
        }
        bench.Run();
        return bench.GetTimes(SCHEDULED)[0];
    };
    EXPECT_EQ(getStart("0s"), 100);
    EXPECT_EQ(getStart("5s"), 15);
    EXPECT_EQ(getStart("20s"), 60);
}

/// The service that each client has had between two times: 1 a prompt token and 2 an output token.
std::map<uint32_t, double>
MeasureService(EngineBench& bench, Time from, Time to)
{
    std::map<uint32_t, double> service;
    bench.Listen<const LlmStep&>("Step", [&](const LlmStep& step) {
        for (const auto& [request, prefill, output] : step.members)
        {
            service[request->client] +=
                step.start >= from && step.start < to ? prefill + 2 * output : 0;
        }
    });
    bench.Run();
    return service;
}

TEST(QueueOrder, FairSharesFollowTheWeights)
{
    EngineBench bench("StepTime=1s MaxBatch=4 Order=Fair Weights=1:2,2:0.5");
    for (int i = 0; i < 300; ++i)
    {
        bench.Add(0, 30, 5).client = 0;
        bench.Add(0, 2, 20).client = 1;
        bench.Add(0, 10, 10).client = 2;
    }
    auto service = MeasureService(bench, Seconds(0), Seconds(1000));
    // A counter leads by no more than the seats can be charged after one choice: 4 x 42.
    EXPECT_NEAR(service[1] / 2, service[0], 168);
    EXPECT_NEAR(service[2] / 0.5, service[0], 168 / 0.5);
    EXPECT_GT(service[0], 3000);
}

TEST(QueueOrder, FairGivesNoCreditForIdleTime)
{
    EngineBench bench("StepTime=1s MaxBatch=1 Order=Fair");
    for (int i = 0; i < 200; ++i)
    {
        bench.Add(0, 10, 5).client = 0;
        bench.Add(500, 10, 5).client = 1;
    }
    auto service = MeasureService(bench, Seconds(500), Seconds(700));
    EXPECT_EQ(service[0], 400);
    EXPECT_EQ(service[1], 400);
}

TEST(QueueOrder, FairAlwaysAdmitsTheClientThatHasHadLeast)
{
    // All wait from the start, so a counter is the service so far over the weight.
    EngineBench bench("StepTime=1s MaxBatch=12 Order=Fair Weights=1:2,2:0.5");
    const double weights[]{1, 2, 0.5, 1, 1};
    std::map<uint32_t, double> counters;
    std::map<uint32_t, int> waiting;
    for (uint32_t i = 0; i < 400; ++i)
    {
        ++waiting[bench.Add(0, 1 + i * 7 % 23, 1 + i * 11 % 31).client = i % 5];
    }
    bench.Listen<const LlmRequest&>("Scheduled", [&](const LlmRequest& request) {
        for (const auto& [client, count] : waiting)
        {
            EXPECT_TRUE(count == 0 || counters[request.client] <= counters[client]) << request.uid;
        }
        --waiting[request.client];
        counters[request.client] += request.promptTokens / weights[request.client];
    });
    bench.Listen<const LlmRequest&, uint32_t>("Tokens",
                                              [&](const LlmRequest& request, uint32_t count) {
                                                  counters[request.client] +=
                                                      2 * count / weights[request.client];
                                              });
    bench.Run();
}

TEST(QueueOrder, RefusesBadWeights)
{
    for (const std::string weights : {"1", "1:0", "1:-2", "1:2,1:3", "x:1", "1:nan", "1:2:3"})
    {
        EXPECT_CONTAINS(CatchError([&] {
                            MakeEngine("StepTime=1s Order=Fair Weights=" + weights)->Initialize();
                        }),
                        "Weights");
    }
}

TEST(Outcomes, WhatCanNeverFitIsRejectedAtOnceAndBlocksNobody)
{
    EngineBench bench("StepTime=1s Capacity=100 ContextLength=50 MaxQueue=1");
    for (const auto& [prompt, output] :
         {std::pair{100, 1}, {40, 11}, {0, 1}, {1, 0}, {49, 1}, {1, 1}})
    {
        bench.Add(0, prompt, output);
    }
    bench.Run();
    const char* reasons[]{"KV capacity of 100",
                          "context length of 50",
                          "at least one",
                          "at least one",
                          "",
                          "queue is full"};
    for (size_t i = 0; i < bench.outcomes.size(); ++i)
    {
        EXPECT_EQ(bench.outcomes[i].status, i == 4 ? LlmStatus::COMPLETED : LlmStatus::REJECTED);
        EXPECT_CONTAINS(bench.outcomes[i].reason, reasons[i]);
    }
    EXPECT_EQ(bench.GetTimes(FINISHED)[4], 1);
}

TEST(Outcomes, WaitForFullStrandsTheLastAndSaysSo)
{
    LlmTakeWarnings();
    EngineBench bench("StepTime=1s Scheduler=Static WaitForFull=true MaxBatch=3 Capacity=100");
    for (const uint32_t prompt : {60, 60, 1}) // Memory makes the first batch full
    {
        bench.Add(bench.requests.size(), prompt, 1);
    }
    bench.Run();
    EXPECT_EQ(bench.GetTimes(FINISHED), (Times{2, -1, -1}));
    EXPECT_EQ(bench.outcomes[2].status, LlmStatus::UNFINISHED);
    EXPECT_CONTAINS(bench.outcomes[2].reason, "WaitForFull");
    EXPECT_CONTAINS(LlmTakeWarnings().at(0), "2 request(s) were never started");
}

TEST(Outcomes, ARunThatIsCutShortLeavesRequestsUnfinished)
{
    LlmTakeWarnings();
    EngineBench bench("StepTime=1s MaxBatch=1");
    bench.Add(0, 1, 100);
    bench.Add(0, 1, 1);
    Simulator::Stop(Seconds(20.5));
    Simulator::Run();
    bench.engine->ReportUnfinished();
    EXPECT_EQ(bench.engine->GetStats().outputTokens, 20);
    EXPECT_EQ(bench.outcomes[0].reason, "the run ended first");
    EXPECT_EQ(bench.outcomes[1].reason, "the run ended first");
    EXPECT_TRUE(LlmTakeWarnings().empty());
}

TEST(Outcomes, ListenersMayCallTheEngine)
{
    EngineBench bench("StepTime=1s MaxBatch=3 Scheduler=Static");
    bench.Listen<const LlmRequest&>("FirstToken", [&](const LlmRequest&) {
        bench.engine->Cancel(0);
        bench.engine->Cancel(1);
    });
    for (const uint32_t output : {5, 1, 2, 1})
    {
        bench.Add(0, 1, output);
    }
    bench.Run();
    EXPECT_EQ(bench.GetTimes(FINISHED), (Times{-1, -1, 2, 3}));
    EXPECT_EQ(bench.engine->GetLoad().kvTokens, 0);
}

TEST(TraceSources, AreReachedByConfigPath)
{
    const auto engine = MakeEngine(CHUNKED + "Capacity=16 BlockSize=4");
    const auto server = CreateObjectWithAttributes<LlmServer>("Engine", PointerValue(engine));
    CreateObject<Node>()->AddApplication(server);
    const auto client =
        LlmClientHelper(server->GetDirectAddress()).Install(NodeContainer(1)).Get(0);

    std::map<std::string, Times> seen;
    const auto connect = [&](const std::string& source, const CallbackBase& callback) {
        EXPECT_TRUE(Config::ConnectFailSafe(
            "/NodeList/*/ApplicationList/*/$ns3::LlmServer/Engine/" + source,
            callback));
    };
    const auto note = [&](const std::string& path, double value) {
        seen[path.substr(path.rfind('/') + 1)].push_back(value);
    };
    const auto noteTime = [&](std::string path, const auto&...) {
        note(path, Simulator::Now().GetSeconds());
    };
    const auto noteLevel = [&](std::string path, auto, auto level) { note(path, level); };
    for (const char* source : {"Arrived", "Scheduled", "FirstToken", "Preempted"})
    {
        connect(source, Callback<void, std::string, const LlmRequest&>(noteTime));
    }
    connect("Tokens", Callback<void, std::string, const LlmRequest&, uint32_t>(noteTime));
    connect("Outcome",
            Callback<void, std::string, const LlmRequest&, const LlmServerOutcome&>(noteTime));
    connect("Step", Callback<void, std::string, const LlmStep&>(noteTime));
    connect("QueueLength", Callback<void, std::string, uint32_t, uint32_t>(noteLevel));
    connect("BatchSize", Callback<void, std::string, uint32_t, uint32_t>(noteLevel));
    connect("KvTokens", Callback<void, std::string, uint64_t, uint64_t>(noteLevel));
    RunAt(Seconds(10), [&] {
        DynamicCast<LlmClient>(client)->Send(MakeRequest({}, 8, 3));
        DynamicCast<LlmClient>(client)->Send(MakeRequest({}, 8, 2));
    });
    Simulator::Run();
    Simulator::Destroy();

    const std::map<std::string, Times> expected{{"Arrived", {10, 10}},
                                                {"Scheduled", {10, 10}},
                                                {"FirstToken", {11, 11}},
                                                {"Preempted", {11}},
                                                {"Tokens", {11, 11, 12, 13, 14}},
                                                {"Outcome", {13, 14}},
                                                {"Step", {10, 11, 12, 13}},
                                                {"QueueLength", {1, 2, 0, 1, 0}},
                                                {"BatchSize", {2, 1, 0}},
                                                {"KvTokens", {16, 12, 0}}};
    EXPECT_EQ(seen, expected);
    EXPECT_EQ(LlmEngine::GetTypeId().GetTraceSourceN(), expected.size());
}

/// A user's policy, given as a function.
class ScriptedScheduler : public LlmScheduler
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LlmScriptedScheduler")
                                .SetParent<LlmScheduler>()
                                .AddConstructor<ScriptedScheduler>();
        return tid;
    }

    void Schedule(LlmStepPlan& plan) override
    {
        script(plan);
    }

    std::function<void(LlmStepPlan&)> script;
};

NS_OBJECT_ENSURE_REGISTERED(ScriptedScheduler);

/// What a user is told of a policy that serves three requests on two seats: the error, or else the
/// first warning.
std::string
GetComplaint(const std::function<void(LlmStepPlan&)>& script)
{
    LlmTakeWarnings();
    EngineBench bench("StepTime=1s MaxBatch=2 Scheduler=Scripted");
    DynamicCast<ScriptedScheduler>(bench.engine->GetScheduler())->script = script;
    for (int i = 0; i < 3; ++i)
    {
        bench.Add(0, 1, 5);
    }
    const auto error = CatchError([&] { bench.Run(); });
    const auto warnings = LlmTakeWarnings();
    return warnings.empty() ? error : warnings[0];
}

TEST(OwnScheduler, MistakesAreNamed)
{
    [[maybe_unused]] LeakAllowance allowance;
    EXPECT_CONTAINS(GetComplaint([](auto&) {}),
                    "3 request(s) were never started: the scheduler left the engine idle");
    EXPECT_CONTAINS(GetComplaint([](auto& plan) { plan.AdmitNext(); }),
                    "ns3::LlmScriptedScheduler gave the running requests no work");
    EXPECT_CONTAINS(
        GetComplaint([](auto& plan) { plan.WakeAt(Simulator::Now()); }),
        "ns3::LlmScriptedScheduler asked to be woken at a time that is not in the future");
    EXPECT_CONTAINS(GetComplaint([](auto& plan) { plan.Preempt(*plan.PeekWaiting()); }),
                    "may preempt only a running request");
    EXPECT_CONTAINS(GetComplaint([](auto& plan) {
                        plan.AdmitNext();
                        plan.Preempt(*plan.GetRunning()[0]);
                    }),
                    "before giving it work");
}

TEST(OwnScheduler, CannotExceedTheLimitsOrGiveWorkTwice)
{
    EngineBench bench("StepTime=1s MaxBatch=2 Scheduler=Scripted");
    DynamicCast<ScriptedScheduler>(bench.engine->GetScheduler())->script = [](auto& plan) {
        for (int i = 0; i < 5; ++i)
        {
            plan.AdmitNext();
            plan.ContinueRunning();
            plan.Continue(*plan.GetRunning()[0]);
        }
    };
    for (int i = 0; i < 3; ++i)
    {
        bench.Add(0, 1, 5);
    }
    bench.Run();
    EXPECT_EQ(bench.GetTimes(FINISHED), (Times{5, 5, 10}));
}

/// A user's order whose ranks drift.
class DriftingOrder : public LlmRankedOrder
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LlmDriftingOrder")
                                .SetParent<LlmRankedOrder>()
                                .AddConstructor<DriftingOrder>();
        return tid;
    }

  private:
    double GetRank(const LlmSequence& sequence) const override
    {
        return (sequence.arrival - Simulator::Now()).GetSeconds();
    }
};

NS_OBJECT_ENSURE_REGISTERED(DriftingOrder);

TEST(OwnOrder, ARankThatChangesIsNamed)
{
    [[maybe_unused]] LeakAllowance allowance;
    EngineBench bench("StepTime=1s MaxBatch=1 Order=Drifting");
    for (int i = 0; i < 3; ++i)
    {
        bench.Add(0, 1, 5);
    }
    EXPECT_CONTAINS(CatchError([&] { bench.Run(); }), "ns3::LlmDriftingOrder changed the rank");
}

} // namespace

} // namespace ns3::llm
