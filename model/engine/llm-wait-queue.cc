// SPDX-License-Identifier: GPL-2.0-only

#include "llm-wait-queue.h"

#include "ns3/llm-error.h"

namespace ns3::llm
{

Job*
WaitQueue::Peek()
{
    if (m_seen.empty())
    {
        return nullptr;
    }
    auto* job = static_cast<Job*>(const_cast<LlmSequence*>(m_order.Peek()));
    if (!job || job->place != Job::Place::WAITING)
    {
        throw LlmError(m_order.GetInstanceTypeId().GetName() +
                       "::Peek must return one of the requests that wait");
    }
    return job;
}

void
WaitQueue::Add(Job& job)
{
    job.place = Job::Place::WAITING;
    m_seen.insert(m_seen.end(), job);
    m_blocks += job.queuedBlocks;
    m_order.Enqueue(job);
}

void
WaitQueue::AddUnseen(Job& job)
{
    job.place = Job::Place::UNSEEN;
    m_unseen.push_back(job);
}

bool
WaitQueue::Reveal()
{
    const bool any = !m_unseen.empty();
    while (!m_unseen.empty())
    {
        auto& job = *m_unseen.begin();
        m_unseen.erase(m_unseen.begin());
        Add(job);
    }
    return any;
}

void
WaitQueue::Remove(Job& job)
{
    if (job.place == Job::Place::UNSEEN)
    {
        m_unseen.erase(m_unseen.iterator_to(job));
    }
    else
    {
        m_seen.erase(m_seen.iterator_to(job));
        m_blocks -= job.queuedBlocks;
        m_order.Remove(job);
    }
    job.place = Job::Place::NOWHERE;
}

} // namespace ns3::llm
