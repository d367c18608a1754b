// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_STREAMS_H
#define LLM_STREAMS_H

#include "ns3/ptr.h"
#include "ns3/random-variable-stream.h"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace ns3::llm
{

/// The random streams of a workload. Each use in each class has a fixed one, so that changing one
/// setting leaves the other draws, and the streams of whatever is assigned next, as they were.
class Streams
{
  public:
    static constexpr uint32_t MAX_CLASSES = 64;

    enum Use : uint8_t
    {
        GAP,
        PHASE,
        ON_TIME,
        OFF_TIME,
        THINK_TIME,
        CLIENT,
        PROMPT,
        OUTPUT,
        TURNS,
        FOLLOW_UP,
        SYSTEM_PROMPT,
        TEXT,
        USES = 16,
    };

    /// Takes charge of a variable's stream, and returns the variable. It may be null.
    template <typename T>
    Ptr<T> Add(const Ptr<T>& variable, uint32_t classIndex, Use use)
    {
        if (variable)
        {
            const int64_t offset = int64_t{classIndex} * USES + use;
            m_variables.emplace_back(variable, offset);
            if (m_first)
            {
                variable->SetStream(*m_first + offset);
            }
        }
        return variable;
    }

    /// Applies to the variables added before and after.
    int64_t Assign(int64_t first)
    {
        m_first = first;
        for (const auto& [variable, offset] : m_variables)
        {
            variable->SetStream(first + offset);
        }
        return int64_t{MAX_CLASSES} * USES;
    }

  private:
    std::optional<int64_t> m_first;
    std::vector<std::pair<Ptr<RandomVariableStream>, int64_t>> m_variables;
};

} // namespace ns3::llm

#endif // LLM_STREAMS_H
