// SPDX-License-Identifier: GPL-2.0-only

#include "llm-load-sampler.h"

#include "../common/llm-events.h"

#include "ns3/simulator.h"

#include <algorithm>

namespace ns3::llm
{

LoadSampler::LoadSampler(uint32_t maxSamples)
    : m_maxSamples(maxSamples > 0 ? std::max(maxSamples / 2, 2U) * 2 : 0),
      m_asleep(maxSamples > 0)
{
}

LoadSampler::~LoadSampler()
{
    Disarm(m_poll);
}

void
LoadSampler::AddEngine(Ptr<LlmEngine> engine, uint32_t server)
{
    m_series.push_back({engine, server, {}, std::vector<LlmEngine::Load>(m_count)});
}

std::vector<LoadSample>
LoadSampler::Stop()
{
    Disarm(m_poll);
    m_asleep = false;
    std::vector<LoadSample> samples;
    for (const auto& series : m_series)
    {
        int64_t time = 0;
        for (const auto& load : series.loads)
        {
            samples.push_back({time, series.server, load.waiting, load.seated, load.kvTokens});
            time += m_intervalNs;
        }
    }
    return samples;
}

void
LoadSampler::Resume()
{
    m_asleep = false;
    const Time now = Simulator::Now();
    while (GetDueTime() < now)
    {
        AppendLatest();
    }
    m_poll = Simulator::Schedule(GetDueTime() - now, &LoadSampler::Poll, this);
}

void
LoadSampler::Poll()
{
    m_asleep = true;
    for (auto& series : m_series)
    {
        series.latest = series.engine->GetLoad();
        m_asleep = m_asleep && !series.latest.busy;
    }
    AppendLatest();
    if (!m_asleep)
    {
        Resume();
    }
}

void
LoadSampler::AppendLatest()
{
    for (auto& series : m_series)
    {
        series.loads.push_back(series.latest);
    }
    if (++m_count < m_maxSamples)
    {
        return;
    }
    m_count /= 2;
    m_intervalNs *= 2;
    for (auto& series : m_series)
    {
        for (size_t i = 0; i < m_count; ++i)
        {
            series.loads[i] = series.loads[2 * i];
        }
        series.loads.resize(m_count);
    }
}

Time
LoadSampler::GetDueTime() const
{
    // One tick late, so that the sample sees all events of that instant, in whatever order.
    return NanoSeconds(m_count * m_intervalNs) + TimeStep(1);
}

} // namespace ns3::llm
