// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_EVENT_QUEUE_H
#define LLM_EVENT_QUEUE_H

#include "ns3/scheduler.h"

#include <functional>
#include <queue>
#include <vector>

namespace ns3
{

/// An event list for the simulator, with the same order as ns-3's own. It allocates nothing for an
/// event, and tells engines when an instant is over, which otherwise takes them more events.
class LlmEventQueue : public Scheduler
{
  public:
    static TypeId GetTypeId();

    LlmEventQueue();
    ~LlmEventQueue() override;

    /// Whether the simulator uses such a queue, and will next run an event after this time step.
    static bool IsInstantOver(int64_t now);

    void Insert(const Event& event) override;
    bool IsEmpty() const override;
    Event PeekNext() const override;
    Event RemoveNext() override;
    void Remove(const Event& event) override;

  private:
    using Heap = std::priority_queue<Event, std::vector<Event>, std::greater<>>;

    void DropRemoved();

    Heap m_events;
    Heap m_removed; //!< They stay in m_events until they come to its top
};

} // namespace ns3

#endif // LLM_EVENT_QUEUE_H
