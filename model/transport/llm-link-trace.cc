// SPDX-License-Identifier: GPL-2.0-only

#include "llm-link-trace.h"

#include "ns3/nstime.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ns3::llm
{

LinkTrace::LinkTrace(std::vector<Step> steps, int64_t period)
    : m_steps(std::move(steps)),
      m_period(period),
      m_second(Seconds(1).GetDouble()),
      m_leastDelay(m_steps.front().state.delay)
{
    m_bitsBefore.reserve(m_steps.size());
    long double bits = 0;
    const Step* before = &m_steps.front();
    for (const auto& step : m_steps)
    {
        bits += *before->state.bitRate * (step.start - before->start) / m_second;
        m_bitsBefore.push_back(bits);
        m_hasLoss |= step.state.loss > 0;
        m_highestRate = std::max(m_highestRate, *step.state.bitRate);
        m_leastDelay = std::min(m_leastDelay, step.state.delay);
        before = &step;
    }
    m_periodBits = CountBitsUntil(m_period);
}

int64_t
LinkTrace::GetPhase(int64_t time) const
{
    return m_period > 0 ? time % m_period : time;
}

std::size_t
LinkTrace::FindStep(int64_t phase) const
{
    const auto later = std::partition_point(m_steps.begin() + 1,
                                            m_steps.end(),
                                            [&](const Step& step) { return step.start <= phase; });
    return later - m_steps.begin() - 1;
}

long double
LinkTrace::CountBitsUntil(int64_t phase) const
{
    const auto i = FindStep(phase);
    return m_bitsBefore[i] + static_cast<long double>(phase - m_steps[i].start) *
                                 *m_steps[i].state.bitRate / m_second;
}

const LinkState&
LinkTrace::GetState(int64_t time) const
{
    return m_steps[FindStep(GetPhase(time))].state;
}

int64_t
LinkTrace::GetNextChange(int64_t time) const
{
    const int64_t phase = GetPhase(time);
    const auto next = FindStep(phase) + 1;
    if (next == m_steps.size() && (m_period == 0 || next == 1))
    {
        return NEVER;
    }
    const int64_t wait = (next < m_steps.size() ? m_steps[next].start : m_period) - phase;
    return time + std::min(wait, NEVER - time);
}

double
LinkTrace::CountBits(int64_t start, int64_t end) const
{
    const int64_t rounds = m_period > 0 ? end / m_period - start / m_period : 0;
    return static_cast<double>(rounds * m_periodBits + CountBitsUntil(GetPhase(end)) -
                               CountBitsUntil(GetPhase(start)));
}

int64_t
LinkTrace::GetSendEnd(int64_t start, double bits) const
{
    const int64_t phase = GetPhase(start);
    long double goal = CountBitsUntil(phase) + bits;
    long double end = start - phase;
    if (m_period > 0)
    {
        const long double rounds = std::floor(goal / m_periodBits);
        goal -= rounds * m_periodBits;
        end += rounds * m_period;
    }
    const auto i = std::upper_bound(m_bitsBefore.begin() + 1, m_bitsBefore.end(), goal) -
                   m_bitsBefore.begin() - 1;
    end += m_steps[i].start + (goal - m_bitsBefore[i]) * m_second / *m_steps[i].state.bitRate;
    return end < NEVER ? std::max<int64_t>(start, std::llround(end)) : NEVER;
}

} // namespace ns3::llm
