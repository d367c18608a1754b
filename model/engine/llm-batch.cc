// SPDX-License-Identifier: GPL-2.0-only

#include "llm-batch.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

namespace
{

/// Where a job is, or belongs, in a list that is in order of admission.
template <typename List>
auto
FindPosition(List& list, const Job& job)
{
    return std::partition_point(list.begin(), list.end(), [&](const LlmSequence* other) {
        return static_cast<const Job*>(other)->admission < job.admission;
    });
}

void
Erase(std::vector<Job*>& list, const Job& job)
{
    list.erase(std::find(list.begin(), list.end(), &job));
}

} // namespace

Batch::Batch(const LlmScheduler::Rules& rules,
             uint32_t seats,
             LlmKvCache& memory,
             LlmQueueOrder& order)
    : m_rules(rules),
      m_seats(seats),
      m_memory(memory),
      m_queue(order),
      m_cruise(rules.pagedMemory ? memory.GetBlockSize() : 0)
{
}

std::vector<const Job*>
Batch::GetSeated() const
{
    std::vector<const Job*> seated;
    seated.reserve(GetSeatedCount());
    for (const auto* sequence : m_running)
    {
        seated.push_back(static_cast<const Job*>(sequence));
    }
    seated.insert(seated.end(), m_parked.begin(), m_parked.end());
    seated.insert(seated.end(), m_leaving.begin(), m_leaving.end());
    return seated;
}

void
Batch::GrantCruise()
{
    m_memory.Allocate(m_cruise.CountNewBlocks(0));
    m_cruiseGranted = true;
}

void
Batch::DissolveCruise()
{
    while (m_cruise.GetSize() > 0)
    {
        LeaveCruise(m_cruise.GetNextToFinish());
    }
}

void
Batch::Enqueue(Job& job)
{
    SetQueuedBlocks(job);
    if (m_rules.planAhead)
    {
        m_queue.AddUnseen(job);
    }
    else
    {
        m_queue.Add(job);
    }
}

void
Batch::Seat(Job& job)
{
    m_queue.Remove(job);
    m_queue.GetOrder().NotifyAdmitted(job);
    if (job.grant > 0)
    {
        StartRunning(job);
    }
    else
    {
        job.place = Job::Place::PARKED;
        m_parked.push_back(&job);
    }
}

void
Batch::StartFetched()
{
    if (m_parked.empty() || (m_rules.holdSeats && !m_running.empty()))
    {
        return;
    }
    std::size_t kept = 0;
    for (auto* job : m_parked)
    {
        if (job->place != Job::Place::FETCHED)
        {
            m_parked[kept++] = job;
            continue;
        }
        // To make the first token here, the prompt's last token is computed again.
        job->decoding = job->firstTokenFromPrefill;
        job->computed = job->promptTokens - (job->decoding ? 0 : 1);
        StartRunning(*job);
    }
    m_parked.resize(kept);
}

void
Batch::Preempt(Job& job)
{
    if (job.cruiseClock)
    {
        LeaveCruise(job);
    }
    Erase(m_stepped, job);
    StopRunning(job);
    m_memory.Suspend(job.memory, job.computed, job.serial);
    job.computed = 0;
    job.grant = 0;
    job.decoding = false;
    job.outcome.preemptions = ++job.preemptions;
    SetQueuedBlocks(job);
    m_queue.Add(job);
}

void
Batch::Remove(Job& job)
{
    switch (job.place)
    {
    case Job::Place::RUNNING:
        if (job.cruiseClock)
        {
            LeaveCruise(job);
        }
        return;
    case Job::Place::UNSEEN:
    case Job::Place::WAITING:
        m_queue.Remove(job);
        break;
    case Job::Place::PARKED:
    case Job::Place::FETCHED:
        Erase(m_parked, job);
        m_queue.GetOrder().NotifyStopped(job);
        break;
    case Job::Place::LEAVING:
        Erase(m_leaving, job);
        break;
    case Job::Place::KEEPING:
    case Job::Place::NOWHERE:
        break;
    }
    m_memory.Release(job.memory, job.computed);
    job.place = Job::Place::NOWHERE;
}

void
Batch::ClearSeats()
{
    DissolveCruise();
    m_cruiseGranted = false;
    for (auto* job : std::exchange(m_stepped, {}))
    {
        StopRunning(*job);
        Remove(*job);
    }
    for (auto* list : {&m_parked, &m_leaving})
    {
        while (!list->empty())
        {
            Remove(*list->back());
        }
    }
}

void
Batch::EndStep(int64_t now, bool mayCruise, std::vector<Job*>& yielded)
{
    if (!mayCruise)
    {
        DissolveCruise();
    }
    if (m_cruiseGranted)
    {
        while (m_cruise.GetSize() > 0 && m_cruise.GetStepsLeft() == 1)
        {
            LeaveCruise(m_cruise.GetNextToFinish());
        }
        m_cruise.Tick();
        m_cruiseGranted = false;
    }

    std::size_t kept = 0;
    for (auto* job : m_stepped)
    {
        if (ApplyGrant(*job, now))
        {
            yielded.push_back(job);
        }
        if (job->ended)
        {
            StopRunning(*job);
            Remove(*job);
        }
        else if (job->IsFinished())
        {
            StopRunning(*job);
            job->place = Job::Place::LEAVING;
            m_leaving.push_back(job);
        }
        else if (mayCruise && job->decoding &&
                 job->generated > (job->firstTokenFromPrefill ? 1 : 0) &&
                 job->delivery != JobOrder::Delivery::ALL)
        {
            m_cruise.Join(*job);
        }
        else
        {
            m_stepped[kept++] = job;
        }
    }
    m_stepped.resize(kept);
}

void
Batch::Vacate(std::vector<Job*>& vacated)
{
    if (m_rules.holdSeats && !m_running.empty())
    {
        return;
    }
    for (auto* job : m_leaving)
    {
        if (job->role == JobOrder::Role::PREFILL && !job->ended)
        {
            job->place = Job::Place::KEEPING;
        }
        else
        {
            m_memory.Release(job->memory, job->computed);
            job->place = Job::Place::NOWHERE;
        }
        vacated.push_back(job);
    }
    m_leaving.clear();
}

void
Batch::SetQueuedBlocks(Job& job) const
{
    job.queuedBlocks = m_memory.CountBlocks(job.promptTokens +
                                            (m_rules.pagedMemory ? job.generated : job.maxTokens));
}

void
Batch::StartRunning(Job& job)
{
    job.place = Job::Place::RUNNING;
    job.admission = m_admissions++;
    m_running.push_back(&job);
    m_stepped.push_back(&job);
}

void
Batch::StopRunning(Job& job)
{
    m_running.erase(FindPosition(m_running, job));
    job.place = Job::Place::NOWHERE;
    m_queue.GetOrder().NotifyStopped(job);
}

void
Batch::LeaveCruise(Job& job)
{
    m_cruise.Leave(job, m_cruiseGranted);
    m_stepped.insert(FindPosition(m_stepped, job), &job);
}

bool
Batch::ApplyGrant(Job& job, int64_t now)
{
    const uint32_t grant = std::exchange(job.grant, 0);
    job.grantPublished = false;
    job.computed += grant;
    if (job.ended || job.GetPendingTokens() > 0)
    {
        return false;
    }
    ++job.generated;
    job.decoding = true;
    if (job.later)
    {
        job.later->AddChunk(now, 1);
    }
    else if (job.delivery == JobOrder::Delivery::FIRST && !job.IsFinished())
    {
        job.later = MakePooled<TokenTimes>();
    }
    return true;
}

} // namespace ns3::llm
