// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-path.h"

#include <algorithm>

namespace ns3::llm
{

int64_t
FlowPath::GetLatency(uint32_t bytes) const
{
    int64_t latency = 0;
    for (const auto* link : links)
    {
        latency += link->GetLatency(bytes + headerBytes);
    }
    return latency;
}

int64_t
FlowPath::GetEarliestArrival(int64_t time, uint32_t bytes, std::size_t hop) const
{
    for (; hop < links.size(); ++hop)
    {
        time = links[hop]->GetEarliestArrival(time, bytes + headerBytes);
    }
    return time;
}

double
FlowPath::GetSpacing(uint32_t bytes) const
{
    double spacing = 0;
    for (const auto* link : links)
    {
        spacing = std::max(spacing, link->GetBusyTime(bytes + headerBytes));
    }
    return spacing;
}

void
FlowPath::Check(int64_t now) const
{
    for (auto* link : links)
    {
        link->Check(now);
    }
}

bool
FlowPath::Varies() const
{
    return std::any_of(links.begin(), links.end(), [](auto* link) { return link->Varies(); });
}

bool
FlowPath::IsDown(int64_t time) const
{
    return std::any_of(links.begin(), links.end(), [&](auto* link) { return link->IsDown(time); });
}

int64_t
FlowPath::GetNextChange(int64_t time) const
{
    int64_t change = NEVER;
    for (const auto* link : links)
    {
        change = std::min(change, link->GetNextChange(time));
    }
    return change;
}

int64_t
FlowPath::GetArrival(int64_t time, uint32_t bytes) const
{
    for (const auto* link : links)
    {
        time = link->GetArrival(time, bytes + headerBytes);
    }
    return time;
}

int64_t
FlowPath::Cross(int64_t time, uint32_t bytes) const
{
    for (const auto* link : links)
    {
        time = link->GetArrival(time, bytes + headerBytes);
        if (link->IsDown(time))
        {
            return NEVER;
        }
    }
    return time;
}

int64_t
FlowPath::GetSendEnd(int64_t time, uint32_t bytes) const
{
    int64_t end = time;
    for (const auto* link : links)
    {
        if (link->HasTrace())
        {
            end = std::max(end, link->GetSendEnd(time, bytes + headerBytes));
        }
    }
    return end;
}

} // namespace ns3::llm
