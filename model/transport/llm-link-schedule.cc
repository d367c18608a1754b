// SPDX-License-Identifier: GPL-2.0-only

#include "llm-link-schedule.h"

#include "llm-outage-error-model.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace ns3::llm
{

const LinkSchedule*
LinkSchedule::Find(Ptr<NetDevice> receiver)
{
    const auto model = LlmOutageErrorModel::Find(receiver);
    return model ? &model->GetSchedule() : nullptr;
}

void
LinkSchedule::AddOutage(int64_t start, int64_t end)
{
    if (start >= end)
    {
        return;
    }
    auto next = m_outages.upper_bound(end);
    while (next != m_outages.begin() && std::prev(next)->second >= start)
    {
        --next;
        start = std::min(start, next->first);
        end = std::max(end, next->second);
        next = m_outages.erase(next);
    }
    m_outages.emplace(start, end);
}

void
LinkSchedule::SetTrace(std::shared_ptr<const LinkTrace> trace)
{
    m_trace = std::move(trace);
}

LinkState
LinkSchedule::GetState(int64_t time) const
{
    LinkState state = m_trace ? m_trace->GetState(time) : LinkState();
    const auto next = m_outages.upper_bound(time);
    state.down |= next != m_outages.begin() && time < std::prev(next)->second;
    return state;
}

int64_t
LinkSchedule::GetNextChange(int64_t time) const
{
    const auto next = m_outages.upper_bound(time);
    int64_t change = next == m_outages.end() ? NEVER : next->first;
    if (next != m_outages.begin() && time < std::prev(next)->second)
    {
        change = std::prev(next)->second;
    }
    return m_trace ? std::min(change, m_trace->GetNextChange(time)) : change;
}

} // namespace ns3::llm
