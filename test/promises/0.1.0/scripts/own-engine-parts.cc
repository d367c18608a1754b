// SPDX-License-Identifier: GPL-2.0-only

// A bare engine with a user's scheduler, queue orders and cost model, and a mock of the plan.

#include "check.h"

#include "ns3/llm-cost-model.h"
#include "ns3/llm-engine.h"
#include "ns3/llm-outcome.h"
#include "ns3/llm-queue-order.h"
#include "ns3/llm-request.h"
#include "ns3/llm-scheduler.h"
#include "ns3/llm-sequence.h"

#include <algorithm>
#include <map>

using namespace ns3;

/// Half a second a step.
class FlatCost : public LlmCostModel
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid =
            TypeId("ns3::FlatCost").SetParent<LlmCostModel>().AddConstructor<FlatCost>();
        return tid;
    }

    Limits GetLimits() const override
    {
        Limits limits = LlmCostModel::GetLimits();
        limits.kvTokens = 1600;
        limits.contextLength = 500;
        limits.kvBytesPerToken = 8;
        return limits;
    }

    std::string Describe() const override
    {
        return "flat; " + DescribeValidation("made up");
    }

  protected:
    void DoInitialize() override
    {
        LlmCostModel::DoInitialize();
    }

  private:
    Cost DoGetCost(const LlmStepWork& work) const override
    {
        return {0.5, work.prefillTokens > 40};
    }
};

/// Continuous batching, but at `pauseAt` it preempts everybody and rests for a second.
class PausingScheduler : public LlmScheduler
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::PausingScheduler")
                                .SetParent<LlmScheduler>()
                                .AddConstructor<PausingScheduler>();
        return tid;
    }

    Rules GetRules() const override
    {
        Rules rules = LlmScheduler::GetRules();
        CHECK(!rules.pagedMemory && rules.admitWholePrompt && rules.watermark == 0);
        CHECK(rules.splitPrompts && !rules.holdSeats && !rules.holdReplies && !rules.planAhead);
        rules.pagedMemory = true;
        return rules;
    }

    std::string ExplainStranded() const override
    {
        return "paused: " + LlmScheduler::ExplainStranded();
    }

    void Schedule(LlmStepPlan& plan) override
    {
        CHECK(plan.GetSeatCount() == 2 && plan.GetContextLength() == 500);
        CHECK(plan.GetRunning().size() == plan.GetRunningCount());
        CHECK((plan.PeekWaiting() != nullptr) == (plan.GetWaitingCount() > 0));
        CHECK(plan.GetOldestArrival() <= Simulator::Now());
        CHECK(plan.GetWaitingCount() < 2 || plan.CanFillBatch());
        if (Simulator::Now() == pauseAt)
        {
            for (const LlmSequence* sequence : plan.GetRunning())
            {
                CHECK(sequence->IsDecoding() && sequence->GetPendingTokens() == 1);
                CHECK(sequence->GetGeneratedTokens() == 1 && sequence->preemptions == 0);
                plan.Preempt(*sequence);
            }
            plan.WakeAt(pauseAt + Seconds(1));
            return;
        }
        plan.SetTokenBudget(GetTokenBudget());
        plan.ContinueDecodes();
        for (const LlmSequence* sequence : plan.GetRunning())
        {
            plan.Continue(*sequence);
        }
        plan.ContinueRunning();
        while (plan.AdmitNext())
        {
        }
        if (pauseAt < Simulator::Now())
        {
            plan.AllowRepeat();
        }
    }

    Time pauseAt{Seconds(-1)};
};

class NewestFirstOrder : public LlmQueueOrder
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::NewestFirstOrder")
                                .SetParent<LlmQueueOrder>()
                                .AddConstructor<NewestFirstOrder>();
        return tid;
    }

    void Enqueue(const LlmSequence& sequence) override
    {
        m_waiting[sequence.serial] = &sequence;
    }

    const LlmSequence* Peek() override
    {
        return m_waiting.rbegin()->second;
    }

    void Remove(const LlmSequence& sequence) override
    {
        m_waiting.erase(sequence.serial);
    }

    void NotifyAdmitted(const LlmSequence& sequence) override
    {
        LlmQueueOrder::NotifyAdmitted(sequence);
        ++admitted;
    }

    void NotifyStopped(const LlmSequence& sequence) override
    {
        LlmQueueOrder::NotifyStopped(sequence);
        ++stopped;
    }

    const LlmSequence& ChooseVictim(const std::vector<const LlmSequence*>& running) const override
    {
        return LlmQueueOrder::ChooseVictim(running);
    }

    bool IsStable() const override
    {
        return LlmQueueOrder::IsStable();
    }

    int admitted{0};
    int stopped{0};

  private:
    std::map<uint64_t, const LlmSequence*> m_waiting;
};

class LongestPromptOrder : public LlmRankedOrder
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LongestPromptOrder")
                                .SetParent<LlmRankedOrder>()
                                .AddConstructor<LongestPromptOrder>();
        return tid;
    }

  protected:
    double GetRank(const LlmSequence& sequence) const override
    {
        CHECK(sequence.arrival.IsZero() && sequence.client == 7 && sequence.priority == -1);
        CHECK(sequence.maxTokens == 9);
        return -1.0 * sequence.promptTokens;
    }
};

class MockSequence : public LlmSequence
{
  public:
    uint32_t GetGeneratedTokens() const override
    {
        return 0;
    }

    uint32_t GetPendingTokens() const override
    {
        return promptTokens;
    }

    bool IsDecoding() const override
    {
        return false;
    }
};

/// Two seats, for a user's unit test of a scheduler.
class MockPlan : public LlmStepPlan
{
  public:
    uint32_t GetSeatCount() const override
    {
        return 2;
    }

    uint32_t GetContextLength() const override
    {
        return 500;
    }

    std::vector<const LlmSequence*> GetRunning() const override
    {
        return std::vector<const LlmSequence*>(running, &sequence);
    }

    uint32_t GetRunningCount() const override
    {
        return running;
    }

    uint32_t GetWaitingCount() const override
    {
        return waiting;
    }

    const LlmSequence* PeekWaiting() override
    {
        return waiting > 0 ? &sequence : nullptr;
    }

    Time GetOldestArrival() const override
    {
        return Time(0);
    }

    bool CanFillBatch() const override
    {
        return running + waiting >= 2;
    }

    void SetTokenBudget(uint32_t tokens) override
    {
        budget = tokens;
    }

    void ContinueRunning() override
    {
        continued += running;
    }

    void ContinueDecodes() override
    {
    }

    void Continue(const LlmSequence&) override
    {
        ++continued;
    }

    bool AdmitNext() override
    {
        if (waiting == 0 || running == 2)
        {
            return false;
        }
        --waiting;
        ++running;
        return true;
    }

    void Preempt(const LlmSequence&) override
    {
        --running;
        ++waiting;
    }

    void WakeAt(Time time) override
    {
        wake = time;
    }

    void AllowRepeat() override
    {
        repeats = true;
    }

    MockSequence sequence;
    uint32_t waiting{0};
    uint32_t running{0};
    uint32_t continued{0};
    uint32_t budget{0};
    Time wake;
    bool repeats{false};
};

struct Seen
{
    std::map<std::string, uint32_t> counts;
    std::map<uint64_t, LlmServerOutcome> outcomes;
    std::vector<LlmStepWork> work;
    uint32_t longestQueue{0};
    uint32_t largestBatch{0};
    uint64_t mostKvTokens{0};
};

Seen* g_seen;

/// Two seats, and a second a step.
Ptr<LlmEngine>
MakeEngine(Ptr<LlmQueueOrder> order, Seen& seen, Time pauseAt = Seconds(-1))
{
    g_seen = &seen;
    auto scheduler = CreateObjectWithAttributes<PausingScheduler>("TokenBudget", UintegerValue(99));
    scheduler->pauseAt = pauseAt;
    auto cost = CreateObjectWithAttributes<FlatCost>("Scale", DoubleValue(2));
    auto engine = CreateObject<LlmEngine>();
    engine->SetAttribute("MaxBatch", UintegerValue(2));
    engine->SetAttribute("Scheduler", PointerValue(scheduler));
    engine->SetAttribute("QueueOrder", PointerValue(order));
    engine->SetAttribute("CostModel", PointerValue(cost));
    CHECK(engine->GetScheduler() == scheduler && engine->GetCostModel() == cost);

    using Stage = LlmRequest::TracedCallback;
    Listen<Stage>(engine, "Arrived", [](const LlmRequest&) { ++g_seen->counts["arrived"]; });
    Listen<Stage>(engine, "Scheduled", [](const LlmRequest&) { ++g_seen->counts["scheduled"]; });
    Listen<Stage>(engine, "FirstToken", [](const LlmRequest&) { ++g_seen->counts["first"]; });
    Listen<Stage>(engine, "Preempted", [](const LlmRequest&) { ++g_seen->counts["preempted"]; });
    Listen<LlmRequest::TokensTracedCallback>(engine, "Tokens", [](const LlmRequest&, uint32_t n) {
        g_seen->counts["tokens"] += n;
    });
    Listen<LlmServerOutcome::TracedCallback>(
        engine,
        "Outcome",
        [](const LlmRequest& request, const LlmServerOutcome& outcome) {
            CHECK(g_seen->outcomes.emplace(request.uid, outcome).second);
        });
    Listen<LlmStep::TracedCallback>(engine, "Step", [](const LlmStep& step) {
        CHECK(step.start == Simulator::Now() && step.duration == Seconds(1));
        g_seen->work.push_back(step.work);
        for (const LlmStep::Member& member : step.members)
        {
            CHECK(member.request->client == 7 && member.outputTokens == 1);
            g_seen->counts["prefilled"] += member.prefillTokens;
        }
    });
    Listen<TracedValueCallback::Uint32>(engine, "QueueLength", [](uint32_t, uint32_t now) {
        g_seen->longestQueue = std::max(g_seen->longestQueue, now);
    });
    Listen<TracedValueCallback::Uint32>(engine, "BatchSize", [](uint32_t, uint32_t now) {
        g_seen->largestBatch = std::max(g_seen->largestBatch, now);
    });
    Listen<LlmEngine::KvTokensTracedCallback>(engine, "KvTokens", [](uint64_t, uint64_t now) {
        g_seen->mostKvTokens = std::max(g_seen->mostKvTokens, now);
    });
    return engine;
}

void
Submit(Ptr<LlmEngine> engine, uint64_t uid, uint32_t prompt, uint32_t output)
{
    LlmRequest request;
    request.promptTokens = prompt;
    request.outputTokens = output;
    request.maxTokens = 9;
    request.priority = -1;
    request.client = 7;
    request.segments = {LlmSegment{uid, prompt}};
    request.uid = uid;
    CHECK(request.GetMaxTokens() == 9 && request.segments[0].id == uid);
    CHECK(request.segments[0].tokens == prompt);
    Simulator::ScheduleNow([engine, request] { engine->Submit(request); });
}

/// Both orders seat the last two first: the steps hold 2 and 1, 1 and 0, 0, and 0.
void
RunThreeRequests(Ptr<LlmQueueOrder> order)
{
    Seen seen;
    auto engine = MakeEngine(order, seen);
    Submit(engine, 0, 10, 3);
    Submit(engine, 1, 20, 2);
    Submit(engine, 2, 30, 1);
    Simulator::Stop(Seconds(0.5));
    Simulator::Run();
    const LlmEngine::Load load = engine->GetLoad();
    CHECK(load.waiting == 1 && load.seated == 2 && load.seats == 2 && load.busy);
    CHECK(load.kvTokens == 4 * 16 && load.kvCapacity == 1600);
    Simulator::Run();

    const LlmServerOutcome& last = seen.outcomes.at(0);
    CHECK(last.status == LlmStatus::COMPLETED && last.reason.empty() && last.cachedTokens == 0);
    CHECK(last.arrived == Seconds(0) && last.scheduled == Seconds(1));
    CHECK(last.firstToken == Seconds(2) && last.finished == Seconds(4));
    CHECK(seen.outcomes.at(1).finished == Seconds(2) && seen.outcomes.at(2).finished == Seconds(1));
    CHECK(seen.counts["arrived"] == 3 && seen.counts["scheduled"] == 3);
    CHECK(seen.counts["first"] == 3 && seen.counts["tokens"] == 6);
    CHECK(seen.counts["prefilled"] == 60);
    CHECK(seen.longestQueue == 3 && seen.largestBatch == 2 && seen.mostKvTokens == 4 * 16);

    const LlmStepWork& first = seen.work.at(0);
    CHECK(first.prefills == 2 && first.prefillTokens == 50 && first.prefillContext == 0);
    CHECK(first.attentionPairs == 30 * 31 / 2 + 20 * 21 / 2 && first.finishedPrefills == 2);
    const LlmStepWork& second = seen.work.at(1);
    CHECK(second.GetSequences() == 2 && second.decodes == 1 && second.decodeContext == 20);
    CHECK(second.minDecodeContext == 20 && second.maxDecodeContext == 20);
    const LlmCostModel::Cost cost = engine->GetCostModel()->GetCost(first);
    CHECK(cost.seconds == 1 && cost.extrapolated);
    CHECK(engine->GetCostModel()->Describe().find("scaled by 2") != std::string::npos);

    const LlmEngine::Stats stats = engine->GetStats();
    CHECK(stats.steps == 4 && stats.slotSteps == 6 && stats.usefulSlotSteps == 6);
    CHECK(stats.extrapolatedSteps == 1 && stats.outputTokens == 6 && stats.busyTime == Seconds(4));
    engine->Dispose();
    Simulator::Destroy();
}

/// After a step and the pause, the replies go on from 2 s.
void
RunEveryOutcome()
{
    Seen seen;
    auto engine = MakeEngine(CreateObject<LongestPromptOrder>(), seen, Seconds(1));
    Submit(engine, 0, 12, 3);
    Submit(engine, 1, 11, 9);
    Submit(engine, 2, 10, 9);
    Submit(engine, 3, LlmRequest::MAX_TOKENS, 1);
    Simulator::Schedule(Seconds(0.5), &LlmEngine::Cancel, engine, 2);
    Simulator::Stop(Seconds(5));
    Simulator::Run();
    engine->ReportUnfinished();
    CHECK(seen.outcomes.at(0).finished == Seconds(4) && seen.outcomes.at(0).preemptions == 1);
    CHECK(seen.counts["preempted"] == 2 && engine->GetStats().preemptions == 2);
    CHECK(seen.outcomes.at(1).status == LlmStatus::UNFINISHED);
    CHECK(seen.outcomes.at(2).status == LlmStatus::FAILED);
    CHECK(seen.outcomes.at(3).status == LlmStatus::REJECTED && !seen.outcomes.at(3).reason.empty());
    CHECK(std::string(ToString(LlmStatus::REJECTED)) == "rejected");
    engine->Dispose();
    Simulator::Destroy();
}

void
ScheduleOnMocks()
{
    auto chunked = ObjectFactory("ns3::LlmChunkedScheduler",
                                 "TokenBudget",
                                 UintegerValue(64),
                                 "PrefillChunk",
                                 UintegerValue(8))
                       .Create<LlmScheduler>();
    MockPlan three;
    three.waiting = 3;
    chunked->Schedule(three);
    CHECK(three.running == 2 && three.waiting == 1 && three.budget == 64 && three.repeats);
    CHECK(chunked->GetPrefillChunk() == 8 && chunked->GetRules().pagedMemory);

    MockPlan one;
    one.waiting = 1;
    ObjectFactory("ns3::LlmDynamicScheduler", "BatchTimeout", TimeValue(Seconds(3)))
        .Create<LlmScheduler>()
        ->Schedule(one);
    CHECK(one.running == 0 && one.wake == Seconds(3));

    auto shortest = ObjectFactory("ns3::LlmShortestOrder").Create<LlmRankedOrder>();
    MockSequence large;
    MockSequence small;
    large.promptTokens = 20;
    small.promptTokens = 10;
    small.serial = 1;
    shortest->Enqueue(large);
    shortest->Enqueue(small);
    CHECK(shortest->Peek() == &small && shortest->IsStable());
    shortest->Remove(small);
    CHECK(shortest->Peek() == &large && &shortest->ChooseVictim({&large, &small}) == &small);
    Simulator::Destroy();
}

int
main()
{
    auto newestFirst = CreateObject<NewestFirstOrder>();
    RunThreeRequests(newestFirst);
    CHECK(newestFirst->admitted == 3 && newestFirst->stopped == 3);
    RunThreeRequests(CreateObject<LongestPromptOrder>());
    RunEveryOutcome();
    ScheduleOnMocks();

    LlmTakeWarnings();
    LlmWarn("a script's own warning");
    CHECK(LlmTakeWarnings() == std::vector<std::string>{"a script's own warning"});
    return 0;
}
