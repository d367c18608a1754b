// SPDX-License-Identifier: GPL-2.0-only

#include "llm-grid.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

namespace ns3::llm
{

Axis::Axis(std::vector<double> values)
    : m_knots(std::move(values))
{
    std::sort(m_knots.begin(), m_knots.end());
    m_knots.erase(std::unique(m_knots.begin(), m_knots.end()), m_knots.end());
    m_knots.shrink_to_fit();
    while (m_middle + 2 < m_knots.size() && m_knots[m_middle + 1] <= GetMax() / 2)
    {
        ++m_middle;
    }
}

Axis::Span
Axis::Locate(double value) const
{
    if (value <= m_knots.front() || m_knots.size() == 1)
    {
        return {};
    }
    size_t low = m_middle;
    size_t high = m_knots.size() - 1;
    if (value <= m_knots.back())
    {
        high = std::lower_bound(m_knots.begin(), m_knots.end(), value) - m_knots.begin();
        low = high - 1;
    }
    return {low, high, (value - m_knots[low]) / (m_knots[high] - m_knots[low])};
}

template <size_t N>
Grid<N>::Grid(const Samples& samples)
{
    size_t size = 1;
    for (size_t axis = N; axis-- > 0;)
    {
        std::vector<double> values;
        values.reserve(samples.size());
        for (const auto& sample : samples)
        {
            values.push_back(sample.first[axis]);
        }
        m_axes[axis] = Axis(std::move(values));
        m_strides[axis] = size;
        size *= m_axes[axis].GetKnots().size();
        if (size > 10'000'000)
        {
            throw LlmError("a profile's points must lie on a grid, of at most 10 million cells");
        }
    }
    m_values.assign(size, std::numeric_limits<double>::quiet_NaN());
    for (const auto& [point, value] : samples)
    {
        size_t offset = 0;
        for (size_t axis = 0; axis < N; ++axis)
        {
            offset += m_axes[axis].Locate(point[axis]).high * m_strides[axis];
        }
        m_values[offset] = value;
    }
    // Fill the missing cells: first all that can be interpolated, then the rest by extrapolation.
    for (const bool onlyBetweenValues : {true, false})
    {
        for (bool filled = true; filled;)
        {
            filled = false;
            for (size_t axis = N; axis-- > 0;)
            {
                filled = FillHoles(axis, onlyBetweenValues) || filled;
            }
        }
    }
}

template <size_t N>
bool
Grid<N>::FillHoles(size_t axis, bool onlyBetweenValues)
{
    const auto& knots = m_axes[axis].GetKnots();
    const size_t stride = m_strides[axis];
    bool filled = false;
    for (size_t block = 0; block < m_values.size(); block += stride * knots.size())
    {
        for (size_t start = block; start < block + stride; ++start)
        {
            const auto cell = [&](size_t i) -> double& { return m_values[start + i * stride]; };
            size_t known = 0;
            for (size_t i = 0; i < knots.size(); ++i)
            {
                known += !std::isnan(cell(i));
            }
            if (known == 0 || known == knots.size())
            {
                continue;
            }
            std::vector<double> positions;
            std::vector<double> values;
            for (size_t i = 0; i < knots.size(); ++i)
            {
                if (!std::isnan(cell(i)))
                {
                    positions.push_back(knots[i]);
                    values.push_back(cell(i));
                }
            }
            const Axis line(positions);
            for (size_t i = 0; i < knots.size(); ++i)
            {
                const bool between = knots[i] > positions.front() && knots[i] < positions.back();
                if (std::isnan(cell(i)) && (between || !onlyBetweenValues))
                {
                    const auto [low, high, weight] = line.Locate(knots[i]);
                    cell(i) = values[low] + weight * (values[high] - values[low]);
                    filled = true;
                }
            }
        }
    }
    return filled;
}

template <size_t N>
template <size_t AXIS>
double
Grid<N>::Blend(const std::array<Axis::Span, N>& spans, size_t offset) const
{
    if constexpr (AXIS == N)
    {
        return m_values[offset];
    }
    else
    {
        const auto& span = spans[AXIS];
        const double low = Blend<AXIS + 1>(spans, offset + span.low * m_strides[AXIS]);
        const double high = Blend<AXIS + 1>(spans, offset + span.high * m_strides[AXIS]);
        return low + span.weight * (high - low);
    }
}

template <size_t N>
double
Grid<N>::At(const Point& point) const
{
    std::array<Axis::Span, N> spans;
    for (size_t axis = 0; axis < N; ++axis)
    {
        spans[axis] = m_axes[axis].Locate(point[axis]);
    }
    return Blend<0>(spans, 0);
}

template class Grid<1>;
template class Grid<2>;
template class Grid<4>;

} // namespace ns3::llm
