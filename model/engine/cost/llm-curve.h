// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CURVE_H
#define LLM_CURVE_H

#include "llm-grid.h"

#include <cstdint>
#include <vector>

namespace ns3::llm
{

/// A function of a count, worked out beforehand for the counts that steps usually have.
class Curve
{
  public:
    Curve() = default;
    explicit Curve(const Grid<1>::Samples& samples);

    double At(uint64_t count) const
    {
        return count < m_values.size() ? m_values[count] : m_grid.At({static_cast<double>(count)});
    }

    bool Covers(uint64_t count) const
    {
        return static_cast<double>(count) <= m_grid.GetMax(0);
    }

  private:
    Grid<1> m_grid;
    std::vector<double> m_values;
};

inline Curve::Curve(const Grid<1>::Samples& samples)
    : m_grid(samples)
{
    constexpr uint64_t usualCounts = 2048;
    for (uint64_t count = 0; count <= usualCounts; ++count)
    {
        m_values.push_back(m_grid.At({static_cast<double>(count)}));
    }
}

} // namespace ns3::llm

#endif // LLM_CURVE_H
