// SPDX-License-Identifier: GPL-2.0-only

#include "llm-event-queue.h"

#include "ns3/simulator.h"

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmEventQueue);

namespace
{

/// The simulator has no way to ask for its queue, which is the one that it made last.
const LlmEventQueue* g_newestQueue = nullptr;

} // namespace

TypeId
LlmEventQueue::GetTypeId()
{
    static TypeId tid = TypeId("ns3::LlmEventQueue")
                            .SetParent<Scheduler>()
                            .SetGroupName("LlmServing")
                            .AddConstructor<LlmEventQueue>();
    return tid;
}

LlmEventQueue::LlmEventQueue()
{
    g_newestQueue = this;
}

LlmEventQueue::~LlmEventQueue()
{
    if (g_newestQueue == this)
    {
        g_newestQueue = nullptr;
    }
}

bool
LlmEventQueue::IsInstantOver(int64_t now)
{
    // After Simulator::Stop, the rest of the instant must wait for the next Run.
    return g_newestQueue && !g_newestQueue->m_events.empty() &&
           g_newestQueue->m_events.top().key.m_ts > static_cast<uint64_t>(now) &&
           !Simulator::IsFinished();
}

void
LlmEventQueue::Insert(const Event& event)
{
    m_events.push(event);
}

bool
LlmEventQueue::IsEmpty() const
{
    return m_events.empty();
}

Scheduler::Event
LlmEventQueue::PeekNext() const
{
    return m_events.top();
}

Scheduler::Event
LlmEventQueue::RemoveNext()
{
    const Event next = m_events.top();
    m_events.pop();
    DropRemoved();
    return next;
}

void
LlmEventQueue::Remove(const Event& event)
{
    m_removed.push(event);
    DropRemoved();
}

void
LlmEventQueue::DropRemoved()
{
    while (!m_removed.empty() && m_removed.top() == m_events.top())
    {
        m_removed.pop();
        m_events.pop();
    }
}

} // namespace ns3
