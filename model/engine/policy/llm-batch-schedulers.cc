// SPDX-License-Identifier: GPL-2.0-only

#include "ns3/boolean.h"
#include "ns3/llm-scheduler.h"
#include "ns3/simulator.h"

namespace ns3
{

/// Runs whole batches: nobody joins until all members have finished.
class LlmBatchScheduler : public LlmScheduler
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid =
            TypeId("ns3::LlmBatchScheduler")
                .SetParent<LlmScheduler>()
                .SetGroupName("LlmServing")
                .AddAttribute("HoldReplies",
                              "Whether a batch's replies are released together at its end.",
                              BooleanValue(false),
                              MakeBooleanAccessor(&LlmBatchScheduler::m_holdReplies),
                              MakeBooleanChecker());
        return tid;
    }

    Rules GetRules() const override
    {
        Rules rules;
        rules.holdSeats = true;
        rules.holdReplies = m_holdReplies;
        return rules;
    }

    void Schedule(LlmStepPlan& plan) override
    {
        if (plan.GetRunningCount() > 0)
        {
            plan.ContinueRunning();
            plan.AllowRepeat();
        }
        else if (plan.CanFillBatch() || MayStartShort(plan))
        {
            while (plan.AdmitNext())
            {
            }
        }
    }

  private:
    /// Whether a batch that is not full starts now.
    virtual bool MayStartShort(LlmStepPlan& plan) = 0;

    bool m_holdReplies{false};
};

/// Starts with whoever waits, or only with a full batch.
class LlmStaticScheduler : public LlmBatchScheduler
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid =
            TypeId("ns3::LlmStaticScheduler")
                .SetParent<LlmBatchScheduler>()
                .SetGroupName("LlmServing")
                .AddConstructor<LlmStaticScheduler>()
                .AddAttribute("WaitForFull",
                              "Whether only full batches start. The last requests of a run may "
                              "then never do.",
                              BooleanValue(false),
                              MakeBooleanAccessor(&LlmStaticScheduler::m_waitForFull),
                              MakeBooleanChecker());
        return tid;
    }

    std::string ExplainStranded() const override
    {
        return "too few arrived to fill a batch, and WaitForFull (--waitForFull) starts no other";
    }

  private:
    bool MayStartShort(LlmStepPlan& /* plan */) override
    {
        return !m_waitForFull;
    }

    bool m_waitForFull{false};
};

/// Starts when full, or when the oldest request has waited long enough, as Triton's batcher does.
class LlmDynamicScheduler : public LlmBatchScheduler
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LlmDynamicScheduler")
                                .SetParent<LlmBatchScheduler>()
                                .SetGroupName("LlmServing")
                                .AddConstructor<LlmDynamicScheduler>()
                                .AddAttribute("BatchTimeout",
                                              "How long the oldest request waits for a full batch.",
                                              TimeValue(MilliSeconds(100)),
                                              MakeTimeAccessor(&LlmDynamicScheduler::m_timeout),
                                              MakeTimeChecker(Time(0)));
        return tid;
    }

  private:
    bool MayStartShort(LlmStepPlan& plan) override
    {
        const Time deadline = plan.GetOldestArrival() + m_timeout;
        if (deadline <= Simulator::Now())
        {
            return true;
        }
        plan.WakeAt(deadline);
        return false;
    }

    Time m_timeout;
};

NS_OBJECT_ENSURE_REGISTERED(LlmBatchScheduler);
NS_OBJECT_ENSURE_REGISTERED(LlmStaticScheduler);
NS_OBJECT_ENSURE_REGISTERED(LlmDynamicScheduler);

} // namespace ns3
