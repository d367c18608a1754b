// SPDX-License-Identifier: GPL-2.0-only

// A batching policy of your own, compared with the built-in ones. Every flag of llm-sim works:
//
//   llm-own-scheduler --rate=8 --numRequests=400
//   llm-own-scheduler --policy=PatientScheduler --sweep=patience:0ms,250ms,1s
//   llm-own-scheduler --findCapacity --slo=ttft:2s,tpot:50ms

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"

using namespace ns3;

/// Each new prompt interrupts the replies that are streaming. This policy lets newcomers gather
/// and admits them together, so that fewer steps are slow.
class PatientScheduler : public LlmScheduler
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::PatientScheduler")
                                .SetParent<LlmScheduler>()
                                .AddConstructor<PatientScheduler>()
                                .AddAttribute("Patience",
                                              "How long newcomers gather while others run.",
                                              TimeValue(Seconds(1)),
                                              MakeTimeAccessor(&PatientScheduler::m_patience),
                                              MakeTimeChecker(Time(0)));
        return tid;
    }

    void Schedule(LlmStepPlan& plan) override
    {
        plan.ContinueRunning();
        if (plan.GetRunningCount() == 0 || Simulator::Now() - plan.GetOldestArrival() >= m_patience)
        {
            while (plan.AdmitNext())
            {
            }
        }
        if (plan.GetWaitingCount() == 0)
        {
            plan.AllowRepeat(); // Optional: lets the engine skip ahead
        }
    }

  private:
    Time m_patience;
};

NS_OBJECT_ENSURE_REGISTERED(PatientScheduler);

int
main(int argc, char* argv[])
{
    LlmExperimentHelper experiment("Compares a scheduler of this script with the built-in ones.");
    experiment.AddFlag("patience", "ns3::PatientScheduler::Patience");
    experiment.SetDefault("policy", "continuous,chunked,PatientScheduler");
    experiment.SetDefault("transport", "flow");
    return experiment.Main(argc, argv);
}
