// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_STEP_LOOP_H
#define LLM_STEP_LOOP_H

#include "llm-instant.h"
#include "llm-planner.h"
#include "llm-step-clock.h"

#include "ns3/event-id.h"
#include "ns3/llm-engine.h"

#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

/// The life of an engine's jobs: it takes them, runs steps, and tells sinks and trace sources.
/// Listeners are called only while its state is whole, so they may call back into it.
class StepLoop final : private InstantParty
{
  public:
    /// The engine's parts must exist, and its memory be started.
    StepLoop(LlmEngine& engine, const LlmScheduler::Rules& rules, uint32_t contextLength);
    ~StepLoop() override;

    /// Returns the job, or null if it has ended already.
    Job* Submit(JobOrder order);

    /// The KV cache of a parked job has come.
    void Resume(Job& job);

    /// Ends a job from outside.
    void Withdraw(Job& job, LlmStatus status, const std::string& reason);

    /// Fails the oldest job that has this uid and no sink.
    void Cancel(uint64_t uid);

    /// Fails every job, and loses the step in progress and the prefix cache.
    void Crash(const std::string& reason);

    void ReportUnfinished();

    /// A listener is about to connect to a trace source that needs every step.
    void ExpectListener();

    LlmEngine::Stats GetStats();
    LlmEngine::Load GetLoad();

    /// How many replies the step that has just ended fed.
    uint32_t GetYieldCount() const
    {
        return m_clock.GetWork().decodes + m_clock.GetWork().finishedPrefills;
    }

  private:
    bool FinishStep(int64_t now) override;
    void FormStep(int64_t now) override;

    /// Applies the skipped steps that are over.
    void CatchUp();

    /// Makes the loop visit the end of the step in progress.
    void StopSkipping();

    /// Empty if the job can be served.
    std::string FindObjection(const Job& job);

    /// Whether plain decoding may be done in bulk.
    bool MayCruise() const;

    /// Something has changed that the scheduler should see.
    void Wake();

    /// With planning ahead: shows the scheduler the arrivals and free seats since the last plan.
    bool RevealChanges();

    void SetTimer(int64_t delay);
    void ClearTimer();
    void OnTimer();
    void Announce(const Planner::Decision& decision);
    void DescribeStep();
    void TraceLevels();
    void ReleaseTokens(Job& job, uint32_t count);
    void End(Job& job, LlmStatus status, const std::string& reason);
    void EndAll(LlmStatus status, const std::string& reason);

    /// Frees the ended jobs that have left the batch. Call it only when no listener is running.
    void FreeEnded();

    LlmEngine& m_engine;
    JobList m_jobs; //!< Open, in order of arrival
    JobList m_ended;
    std::map<std::pair<uint64_t, uint64_t>, Job*> m_sinkless; //!< By uid and serial
    Batch m_batch;
    Planner m_planner;
    StepClock m_clock;
    std::optional<EventId> m_timer;
    Ptr<EventImpl> m_timerEvent; //!< Used again and again
    uint64_t m_arrivals{0};
    uint64_t m_preemptions{0};
    LlmEngine::Load m_traced;
    std::optional<LlmStep> m_step; //!< Until it has been announced
    std::vector<Job*> m_yielded;
    std::vector<Job*> m_vacated;
};

} // namespace ns3::llm

#endif // LLM_STEP_LOOP_H
