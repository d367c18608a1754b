// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_GRID_H
#define LLM_GRID_H

#include <array>
#include <cstddef>
#include <map>
#include <vector>

namespace ns3::llm
{

/// The measured values of one quantity, in rising order.
class Axis
{
  public:
    /// A position, as `low + weight x (high - low)` in terms of two knots.
    struct Span
    {
        size_t low{0};
        size_t high{0};
        double weight{0};
    };

    Axis() = default;

    /// Takes the values in any order, with repeats.
    explicit Axis(std::vector<double> values);

    /// Clamps below the first knot. Above the last it extends the line from the knot at half that
    /// value, because the slope between two close knots is mostly noise.
    Span Locate(double value) const;

    const std::vector<double>& GetKnots() const
    {
        return m_knots;
    }

    double GetMax() const
    {
        return m_knots.back();
    }

  private:
    std::vector<double> m_knots;
    size_t m_middle{0};
};

/// A function of N quantities, linear in each between its measured points.
template <size_t N>
class Grid
{
  public:
    using Point = std::array<double, N>;
    using Samples = std::map<Point, double>;

    Grid() = default;

    /// Takes at least one sample. The points need not form a full grid.
    explicit Grid(const Samples& samples);

    double At(const Point& point) const;

    double GetMax(size_t axis) const
    {
        return m_axes[axis].GetMax();
    }

    const std::vector<double>& GetKnots(size_t axis) const
    {
        return m_axes[axis].GetKnots();
    }

  private:
    bool FillHoles(size_t axis, bool onlyBetweenValues);

    template <size_t AXIS>
    double Blend(const std::array<Axis::Span, N>& spans, size_t offset) const;

    std::array<Axis, N> m_axes;
    std::array<size_t, N> m_strides{};
    std::vector<double> m_values;
};

extern template class Grid<1>;
extern template class Grid<2>;
extern template class Grid<4>;

} // namespace ns3::llm

#endif // LLM_GRID_H
