// SPDX-License-Identifier: GPL-2.0-only

#include "llm-capacity-search.h"

#include "llm-interval.h"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace ns3::llm
{

namespace
{

// How far the search goes from its first rate.
constexpr double MAX_FALL = 1000;
constexpr double MAX_RISE = 100'000;

// Steps are small near the first guess, and grow to this once that has proved poor.
constexpr double MAX_STEP = 4;

// A replication's crossing is interpolated, so its ends may be further apart than the tolerance.
constexpr double REPLICATION_SLACK = 8;

// However the curve bends, each try takes at least this share off the gap.
constexpr double LEAST_CUT = 0.2;

double
RoundRate(double rate)
{
    std::stringstream text;
    text.precision(4);
    text << rate;
    text >> rate;
    return rate;
}

/// On this scale, against the logarithm of the rate, attainment is close to a straight line.
double
Logit(double share)
{
    const double margin = 1e-4;
    return std::log((share + margin) / (1 - share + margin));
}

CapacitySearch::Verdict
MeanVerdict(const CapacitySearch::Trial& trial)
{
    CapacitySearch::Verdict mean;
    for (const auto& run : trial.runs)
    {
        mean.attainment += run.attainment / static_cast<double>(trial.runs.size());
        mean.overload += run.overload / static_cast<double>(trial.runs.size());
    }
    return mean;
}

auto
VerdictOf(size_t replication)
{
    return [=](const CapacitySearch::Trial& trial) { return trial.runs[replication]; };
}

} // namespace

CapacitySearch::CapacitySearch(double firstRate, double target, double tolerance, double firstStep)
    : m_firstRate(RoundRate(firstRate)),
      m_target(target),
      m_tolerance(tolerance),
      m_firstStep(firstStep)
{
}

std::optional<double>
CapacitySearch::GetNextRate() const
{
    if (m_trials.empty())
    {
        return m_firstRate;
    }
    if (m_ceiling < HUGE_VAL && m_trials.count(m_ceiling) == 0)
    {
        return m_ceiling;
    }
    auto rate = Narrow(MeanVerdict, m_tolerance);
    if (FindHighestPass(MeanVerdict) == m_trials.end())
    {
        // A policy that waits for full batches fails at low rates, and may pass at higher ones.
        return rate || m_trials.rbegin()->second.saturated ? rate : StepUp();
    }
    for (size_t i = 0; !rate && i < GetReplications(); ++i)
    {
        rate = Narrow(VerdictOf(i), m_tolerance * REPLICATION_SLACK);
    }
    return rate;
}

void
CapacitySearch::Add(double rate, Trial trial)
{
    m_trials[rate] = std::move(trial);
}

void
CapacitySearch::LowerCeiling(double rate)
{
    m_ceiling = std::min(m_ceiling, RoundRate(rate));
}

CapacitySearch::Result
CapacitySearch::GetResult() const
{
    Result result;
    const auto pass = FindHighestPass(MeanVerdict);
    if (pass == m_trials.end())
    {
        return result;
    }
    const auto fail = std::next(pass);
    if (fail == m_trials.end())
    {
        result.status = Status::UNBOUNDED;
        return result;
    }
    result.status = Status::FOUND;
    result.capacity = pass->first;
    result.atCeiling = pass->first == m_ceiling;
    result.attainment = MeanVerdict(pass->second).attainment;
    result.overloadsNext = Attains(MeanVerdict(fail->second));
    result.saturated = pass->second.saturated;

    std::vector<double> crossings;
    bool bounded = true;
    for (size_t i = 0; i < GetReplications(); ++i)
    {
        const auto crossing = FindCrossing(VerdictOf(i));
        bounded = bounded && crossing;
        crossings.push_back(crossing.value_or(m_trials.rbegin()->first));
    }
    if (const auto [mean, halfWidth] = EstimateMean(crossings); halfWidth)
    {
        result.low = std::clamp(mean - *halfWidth, 0.0, pass->first);
        if (bounded)
        {
            result.high = std::max(mean + *halfWidth, fail->first);
        }
    }
    return result;
}

CapacitySearch::Trials::const_iterator
CapacitySearch::FindHighestPass(const Curve& curve) const
{
    const auto pass = std::find_if(m_trials.rbegin(), m_trials.rend(), [&](const auto& trial) {
        const auto verdict = curve(trial.second);
        return Attains(verdict) && verdict.overload <= 0 && trial.first <= m_ceiling;
    });
    return pass == m_trials.rend() ? m_trials.end() : std::prev(pass.base());
}

std::optional<double>
CapacitySearch::Narrow(const Curve& curve, double tolerance) const
{
    const auto pass = FindHighestPass(curve);
    if (pass == m_trials.end())
    {
        return StepDown();
    }
    const auto fail = std::next(pass);
    if (fail == m_trials.end())
    {
        return StepUp();
    }
    if (fail->first <= pass->first * (1 + tolerance) || pass->first == m_ceiling)
    {
        return std::nullopt;
    }
    // A try that is nearer to an end than the tolerance gains no more than one at that distance.
    const double gap = std::log(fail->first / pass->first);
    const double margin = std::min(0.5, std::max(LEAST_CUT, 0.9 * std::log1p(tolerance) / gap));
    const double share = std::clamp(Interpolate(curve, pass), margin, 1 - margin);
    return RoundRate(pass->first * std::exp(share * gap));
}

std::optional<double>
CapacitySearch::StepDown() const
{
    const double lowest = m_trials.begin()->first;
    const double fall = m_firstRate / lowest;
    return fall < MAX_FALL
               ? std::optional(RoundRate(lowest / std::clamp(fall, m_firstStep, MAX_STEP)))
               : std::nullopt;
}

std::optional<double>
CapacitySearch::StepUp() const
{
    const double highest = m_trials.rbegin()->first;
    const double rise = highest / m_firstRate;
    return rise < MAX_RISE
               ? std::optional(RoundRate(highest * std::clamp(rise, m_firstStep, MAX_STEP)))
               : std::nullopt;
}

std::optional<double>
CapacitySearch::FindCrossing(const Curve& curve) const
{
    const auto pass = FindHighestPass(curve);
    if (pass == m_trials.end())
    {
        return 0;
    }
    const auto fail = std::next(pass);
    if (fail == m_trials.end())
    {
        return std::nullopt;
    }
    return pass->first * std::pow(fail->first / pass->first, Interpolate(curve, pass));
}

double
CapacitySearch::Interpolate(const Curve& curve, Trials::const_iterator pass) const
{
    const auto fail = std::next(pass);
    const auto verdict = curve(fail->second);
    const double above = Logit(curve(pass->second).attainment);
    const double bySlo =
        Attains(verdict) ? 1 : (above - Logit(m_target)) / (above - Logit(verdict.attainment));
    // What did not pile up was served, which tells the most that can be.
    const double served = fail->first * (1 - std::clamp(verdict.overload, 0.0, 0.99));
    return std::clamp(
        std::min(bySlo, std::log(served / pass->first) / std::log(fail->first / pass->first)),
        0.0,
        1.0);
}

bool
CapacitySearch::Attains(const Verdict& verdict) const
{
    // The margin is for the rounding of a mean that is exactly on target.
    return verdict.attainment >= m_target - 1e-12;
}

size_t
CapacitySearch::GetReplications() const
{
    return m_trials.begin()->second.runs.size();
}

} // namespace ns3::llm
