// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_DEADLINE_TIMER_H
#define LLM_DEADLINE_TIMER_H

#include "../../common/llm-events.h"

#include "ns3/simulator.h"

#include <functional>
#include <optional>
#include <utility>

namespace ns3::llm
{

/// Nothing stands for never.
using Deadline = std::optional<Time>;

inline Deadline
Earliest(const Deadline& a, const Deadline& b)
{
    return a && (!b || *a < *b) ? a : b;
}

inline bool
HasPassed(const Deadline& deadline)
{
    return deadline && *deadline <= Simulator::Now();
}

/// Calls back by a deadline, and perhaps before it: most datagrams only move a deadline later,
/// which then needs no new event.
class DeadlineTimer
{
  public:
    explicit DeadlineTimer(std::function<void()> callback)
        : m_callback(std::move(callback))
    {
    }

    ~DeadlineTimer()
    {
        Stop();
    }

    DeadlineTimer(const DeadlineTimer&) = delete;
    DeadlineTimer& operator=(const DeadlineTimer&) = delete;

    void Set(const Deadline& deadline)
    {
        if (deadline && (m_event.IsExpired() || *deadline < TimeStep(m_event.GetTs())))
        {
            Stop();
            m_event = Simulator::Schedule(Max(*deadline - Simulator::Now(), Time(0)),
                                          [callback = m_callback] { callback(); });
        }
    }

    void Stop()
    {
        Disarm(m_event);
    }

  private:
    std::function<void()> m_callback;
    EventId m_event;
};

} // namespace ns3::llm

#endif // LLM_DEADLINE_TIMER_H
