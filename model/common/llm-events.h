// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_EVENTS_H
#define LLM_EVENTS_H

#include "ns3/event-id.h"

namespace ns3::llm
{

/// Stops an event that may outlive its object. Unlike EventId::Cancel it needs no simulator.
inline void
Disarm(const EventId& event)
{
    if (auto* impl = event.PeekEventImpl())
    {
        impl->Cancel();
    }
}

} // namespace ns3::llm

#endif // LLM_EVENTS_H
