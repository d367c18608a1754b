// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CAPACITY_SEARCH_H
#define LLM_CAPACITY_SEARCH_H

#include <cmath>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <vector>

namespace ns3::llm
{

/// Chooses the rates to try in a search for the highest at which enough requests meet the SLO
/// and no work piles up.
/// Every rate gets the same replications, so each replication also has a capacity of its own, and
/// their spread gives the uncertainty.
class CapacitySearch
{
  public:
    /// What a run, or the mean of several, says of a rate.
    struct Verdict
    {
        double attainment{0}; ///< The share of requests that met the SLO
        double overload{0};   ///< The share of the arrivals that piled up, beyond what is allowed
    };

    /// The replications at one rate.
    struct Trial
    {
        std::vector<Verdict> runs;
        bool saturated{false}; ///< Whether most were marked so
    };

    enum class Status
    {
        FOUND,
        NONE,      ///< No rate tried met the target
        UNBOUNDED, ///< The highest rate tried met it
    };

    struct Result
    {
        Status status{Status::NONE};
        std::optional<double> capacity;   ///< The highest rate tried that met the target on average
        std::optional<double> low;        ///< Its 95% confidence interval; needs two replications
        std::optional<double> high;       ///< Empty, too, if a replication met it at every rate
        std::optional<double> attainment; ///< The mean at that rate
        bool saturated{false};            ///< At that rate
        bool overloadsNext{false};        ///< The next rate failed only because work piled up
        bool atCeiling{false};
    };

    /// @param tolerance the next rate tried is at most this share above the capacity
    /// @param firstStep the factor between the first rates; later steps grow
    CapacitySearch(double firstRate, double target, double tolerance, double firstStep = 2);

    /// @return nothing once the search is over; rates have four significant digits
    std::optional<double> GetNextRate() const;

    void Add(double rate, Trial trial);

    /// From now on no higher rate passes. One must have been tried.
    void LowerCeiling(double rate);

    Result GetResult() const;

  private:
    using Trials = std::map<double, Trial>;
    using Curve = std::function<Verdict(const Trial&)>;

    /// @return the end if there is none
    Trials::const_iterator FindHighestPass(const Curve& curve) const;

    /// @return a rate that brings the ends of the curve's crossing closer, if they are too far
    /// apart
    std::optional<double> Narrow(const Curve& curve, double tolerance) const;

    /// @return the next rate outside those tried, unless the search has gone far enough that way
    std::optional<double> StepDown() const;
    std::optional<double> StepUp() const;

    /// @return where the curve falls below the target, by interpolation; nothing if it never does
    std::optional<double> FindCrossing(const Curve& curve) const;

    /// @return how far the crossing lies towards the next rate, from 0 to 1 on a logarithmic scale
    double Interpolate(const Curve& curve, Trials::const_iterator pass) const;

    bool Attains(const Verdict& verdict) const;
    size_t GetReplications() const;

    double m_firstRate;
    double m_target;
    double m_tolerance;
    double m_firstStep;
    double m_ceiling{HUGE_VAL};
    Trials m_trials;
};

} // namespace ns3::llm

#endif // LLM_CAPACITY_SEARCH_H
