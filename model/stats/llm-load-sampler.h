// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LOAD_SAMPLER_H
#define LLM_LOAD_SAMPLER_H

#include "ns3/event-id.h"
#include "ns3/llm-engine.h"
#include "ns3/nstime.h"

#include <cstdint>
#include <vector>

namespace ns3::llm
{

struct LoadSample
{
    int64_t nanoseconds{0};
    uint32_t server{0};
    uint32_t waiting{0};
    uint32_t seated{0};
    uint64_t kvTokens{0};
};

/// Samples the engines' load on a grid whose interval doubles whenever it is full. It sleeps while
/// they idle, so it does not keep a run alive.
class LoadSampler
{
  public:
    explicit LoadSampler(uint32_t maxSamples);
    ~LoadSampler();
    LoadSampler(const LoadSampler&) = delete;
    LoadSampler& operator=(const LoadSampler&) = delete;

    void AddEngine(Ptr<LlmEngine> engine, uint32_t server);

    /// Call it whenever a request enters or leaves an engine.
    void Wake()
    {
        if (m_asleep)
        {
            Resume();
        }
    }

    /// Ends the sampling, and gives the samples by server, then by time.
    std::vector<LoadSample> Stop();

  private:
    struct Series
    {
        Ptr<LlmEngine> engine;
        uint32_t server;
        LlmEngine::Load latest;
        std::vector<LlmEngine::Load> loads;
    };

    void Resume();
    void Poll();
    void AppendLatest();
    Time GetDueTime() const;

    size_t m_maxSamples;
    size_t m_count{0};
    int64_t m_intervalNs{1'000'000};
    bool m_asleep;
    EventId m_poll;
    std::vector<Series> m_series;
};

} // namespace ns3::llm

#endif // LLM_LOAD_SAMPLER_H
