// SPDX-License-Identifier: GPL-2.0-only

#include "llm-saturation-check.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ns3::llm
{

bool
SaturationCheck::IsSaturated() const
{
    constexpr size_t MIN_REQUESTS = 50;
    if (m_waits.size() < MIN_REQUESTS)
    {
        return false;
    }
    const auto sentEarlier = [](const Wait& a, const Wait& b) { return a.from < b.from; };
    const auto [first, last] = std::minmax_element(m_waits.begin(), m_waits.end(), sentEarlier);
    const double quarter = (last->from - first->from) / 4;
    if (quarter <= 0)
    {
        return false;
    }
    std::array<double, 4> queue{};
    for (const auto& wait : m_waits)
    {
        double start = first->from;
        for (double& area : queue)
        {
            area +=
                std::max(std::min(wait.until, start + quarter) - std::max(wait.from, start), 0.0);
            start += quarter;
        }
    }
    // Chance moves a queue by about the square root of the arrivals; overload, in proportion.
    const double chance = std::sqrt(static_cast<double>(m_waits.size()) / 4) * quarter;
    return queue[1] >= queue[0] && queue[2] > queue[1] + chance && queue[3] > queue[2] + chance;
}

} // namespace ns3::llm
