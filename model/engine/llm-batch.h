// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_BATCH_H
#define LLM_BATCH_H

#include "llm-cruise.h"
#include "llm-wait-queue.h"

#include "ns3/llm-scheduler.h"

#include <vector>

namespace ns3::llm
{

/// Where each job of an engine is, and what memory it holds. It has no clock and calls no listener.
class Batch
{
  public:
    Batch(const LlmScheduler::Rules& rules,
          uint32_t seats,
          LlmKvCache& memory,
          LlmQueueOrder& order);

    const LlmScheduler::Rules& GetRules() const
    {
        return m_rules;
    }

    uint32_t GetSeatCount() const
    {
        return m_seats;
    }

    uint32_t GetSeatedCount() const
    {
        return m_running.size() + m_parked.size() + m_leaving.size();
    }

    LlmKvCache& GetMemory() const
    {
        return m_memory;
    }

    WaitQueue& GetQueue()
    {
        return m_queue;
    }

    Cruise& GetCruise()
    {
        return m_cruise;
    }

    /// In order of admission.
    const std::vector<const LlmSequence*>& GetRunning() const
    {
        return m_running;
    }

    /// The running jobs outside the cruise, in order of admission.
    const std::vector<Job*>& GetStepped() const
    {
        return m_stepped;
    }

    /// The running jobs, then the other seated ones.
    std::vector<const Job*> GetSeated() const;

    /// Whether the cruise has work in the present step.
    bool IsCruiseGranted() const
    {
        return m_cruiseGranted;
    }

    /// Takes the blocks that the cruise's step needs, which must be free.
    void GrantCruise();

    /// Makes every running job a stepped one.
    void DissolveCruise();

    /// Queues a new job.
    void Enqueue(Job& job);

    /// Moves a waiting job, which has been given its memory, to a seat.
    void Seat(Job& job);

    /// Lets parked jobs whose KV cache has come run.
    void StartFetched();

    /// Sends a running job back to the queue.
    void Preempt(Job& job);

    /// Takes out a job that is about to end. If it runs, it goes when the step ends.
    void Remove(Job& job);

    /// Takes every seated job out, whatever it is doing.
    void ClearSeats();

    /// Applies the grants, and appends the jobs that made a token, but for those that cruise on.
    void EndStep(int64_t now, bool mayCruise, std::vector<Job*>& yielded);

    /// Frees the seats of finished jobs, as far as the rules allow, and appends those jobs.
    void Vacate(std::vector<Job*>& vacated);

  private:
    void SetQueuedBlocks(Job& job) const;
    void StartRunning(Job& job);
    void StopRunning(Job& job);
    void LeaveCruise(Job& job);

    /// Returns whether the job made a token.
    static bool ApplyGrant(Job& job, int64_t now);

    LlmScheduler::Rules m_rules;
    uint32_t m_seats;
    LlmKvCache& m_memory;
    WaitQueue m_queue;
    Cruise m_cruise;
    bool m_cruiseGranted{false};
    uint64_t m_admissions{0};
    std::vector<const LlmSequence*> m_running;
    std::vector<Job*> m_stepped;
    std::vector<Job*> m_parked;
    std::vector<Job*> m_leaving;
};

} // namespace ns3::llm

#endif // LLM_BATCH_H
