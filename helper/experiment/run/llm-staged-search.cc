// SPDX-License-Identifier: GPL-2.0-only

#include "llm-staged-search.h"

#include "../../../model/io/llm-csv-row.h"
#include "../../../model/io/llm-text.h"

#include "ns3/llm-error.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

constexpr auto WARMUP = "ns3::LlmStats::Warmup";
constexpr auto WARMUP_REQUESTS = "ns3::LlmStats::WarmupRequests";

constexpr double FIRST_RATE = 2;
constexpr double PILOT_REQUESTS = 1000;
constexpr double PILOT_TOLERANCE = 0.3;
constexpr double WARMUP_SHARE = 0.1;

// The first stage has this many requests at a rate, over all its runs, and in each of them.
constexpr double STAGE_REQUESTS = 12'000;
constexpr double RUN_REQUESTS = 4000;
constexpr double PACKET_DISCOUNT = 8;

// The second stage, and each after it, is at least this much longer, up to these limits.
constexpr double FIRST_LENGTHENING = 5;
constexpr double LENGTHENING = 3;
constexpr uint32_t LAST_STAGE = 5;
constexpr double MOST_REQUESTS = 2e6;

/// An answer that falls from one stage to the next by this more than the tolerance is unsettled.
constexpr double SETTLED_FALL = 0.04;

/// A run needs this many of the workload's time scales; one of the first stage has fewer.
constexpr double TIME_SCALES = 10;
constexpr double FIRST_TIME_SCALES = 3;

/// The answer stays this far below a collapse, which a longer run would meet at a lower rate.
constexpr double COLLAPSE_MARGIN = 0.05;

/// The share of the arrivals that may pile up. So many requests show a larger share clearly.
constexpr double ALLOWED_GROWTH = 0.01;
constexpr double REQUESTS_TO_SEE_GROWTH = 20'000;

double
GetOrZero(const LlmSummary& summary, const char* key)
{
    const double value = summary.Get(key);
    return std::isnan(value) ? 0 : value;
}

std::string
FormatTime(double seconds)
{
    return FormatNumber(std::ceil(seconds * 1e3)) + "ms";
}

bool
FixesLength(const Settings& settings)
{
    return settings.GetCount(attributes::NUM_REQUESTS) > 0 ||
           ParseSeconds(settings.GetText(attributes::DURATION), attributes::DURATION) > 0 ||
           !settings.GetText(attributes::TRACE).empty();
}

} // namespace

StagedSearch::StagedSearch(const Settings& settings, const Plan& plan)
    : m_settings(settings),
      m_plan(plan),
      m_firstRate(settings.GetNumber(attributes::RATE) > 0 ? settings.GetNumber(attributes::RATE)
                                                           : FIRST_RATE),
      m_fixedLength(FixesLength(settings)),
      m_search(m_firstRate, settings.GetNumber("attainment"), PILOT_TOLERANCE)
{
    PlanBatch(*m_search.GetNextRate());
}

bool
StagedSearch::IsSlow(const Settings& settings)
{
    const auto transport = settings.GetText(attributes::TRANSPORT);
    return !FixesLength(settings) && transport != "flow" && transport != "direct" &&
           settings.GetText(attributes::NETWORK) != "none";
}

void
StagedSearch::Add(const std::vector<const LlmSummary*>& runs)
{
    const double rate = m_next->rate;
    if (m_stage == PILOT && runs.front()->Get("requests") > 0 &&
        runs.front()->Get("slo_requests") == 0)
    {
        throw LlmError("--findCapacity needs --slo, such as --slo=ttft:1s,tpot:50ms");
    }
    const auto& scales = m_scales[rate] = Measure(rate, runs);
    // A short run's backlog moves more by chance, and no longer run checks one of a fixed length.
    const double arrivals = std::max(rate * scales.seconds * static_cast<double>(runs.size()), 1.0);
    const double allowed = std::max(ALLOWED_GROWTH, (m_fixedLength ? 3 : 1) / std::sqrt(arrivals));
    CapacitySearch::Trial trial;
    double saturated = 0;
    for (const auto* run : runs)
    {
        trial.runs.push_back(
            {GetOrZero(*run, "slo_attainment"), GetOrZero(*run, "backlog_growth") - allowed});
        saturated += run->Get("saturated");
    }
    trial.saturated = 2 * saturated > static_cast<double>(runs.size());
    m_search.Add(rate, trial);
    if (m_stage > 1 && !m_search.GetNextRate())
    {
        AvoidCollapse();
    }

    // A script's own workload may not heed the length that it is given.
    const bool ignoresLength =
        m_plan.script.createWorkload && !m_fixedLength && m_stage > PILOT &&
        scales.allRequests < m_arrivals * m_basis.GetRequestsPerArrival() / 2;
    m_fixedLength = m_fixedLength || ignoresLength;
    const bool stageEnds =
        ignoresLength || (m_fixedLength && m_stage == PILOT) || !m_search.GetNextRate();
    if (!stageEnds || ((ignoresLength || m_stage == PILOT || !m_fixedLength) && StartStage()))
    {
        PlanBatch(*m_search.GetNextRate());
    }
    else
    {
        m_next.reset();
    }
}

void
StagedSearch::AvoidCollapse()
{
    const auto result = m_search.GetResult();
    if (!result.capacity || result.atCeiling)
    {
        return;
    }
    for (const auto& [rate, scales] : m_scales)
    {
        // Plain overload piles up the excess, or twice that of conversations. Far more means that
        // the load itself has lowered the throughput, as when it evicts the prefixes that it needs.
        const double excess = std::max(rate / *result.capacity - 1, 0.0);
        if (excess < COLLAPSE_MARGIN && scales.worstGrowth > 4 * excess + 5 * ALLOWED_GROWTH)
        {
            m_search.LowerCeiling(rate * (1 - COLLAPSE_MARGIN));
        }
    }
}

bool
StagedSearch::StartStage()
{
    const auto found = m_search.GetResult().capacity;
    const auto scales = found ? m_scales.at(*found) : m_scales.begin()->second;
    const double target = m_settings.GetNumber("attainment");
    const double tolerance = m_settings.GetNumber("capacityTolerance");
    const double perArrival = scales.GetRequestsPerArrival();
    const double mostArrivals = MOST_REQUESTS / perArrival;
    if (m_fixedLength)
    {
        m_search = CapacitySearch(m_firstRate, target, tolerance);
    }
    else if (m_stage == PILOT)
    {
        const double requests = std::max(STAGE_REQUESTS / m_plan.runs, RUN_REQUESTS) /
                                (IsSlow(m_settings) ? PACKET_DISCOUNT : 1);
        // A conversation's turns go together, so many of them say no more than a few would.
        m_arrivals =
            std::min(requests / std::clamp(perArrival, 1.0, 8.0), mostArrivals / FIRST_LENGTHENING);
        m_seconds = FIRST_TIME_SCALES * scales.timeScale;
        // It starts well below the answer, where runs are cheap, and the tables then show a curve.
        const double start = found ? std::min(0.6 * *found, m_arrivals / m_seconds) : m_firstRate;
        m_search = CapacitySearch(start, target, std::max(tolerance, SETTLED_FALL));
    }
    else
    {
        m_unsettled =
            found && m_stage > 1 && *found * (1 + tolerance + SETTLED_FALL) < m_basis.rate;
        const bool confirmed =
            m_stage > 1 && !m_unsettled && scales.seconds >= scales.neededSeconds;
        const bool canGrow = 1.5 * scales.rate * scales.seconds < mostArrivals;
        if (!found || confirmed || m_stage == LAST_STAGE || !canGrow)
        {
            return false;
        }
        m_arrivals *= m_stage == 1 ? FIRST_LENGTHENING : LENGTHENING;
        m_seconds = std::max(LENGTHENING * m_seconds, 1.5 * scales.neededSeconds);
        m_search = CapacitySearch(*found, target, tolerance, 1 + 0.95 * tolerance);
    }
    m_basis = scales;
    m_scales.clear();
    m_unsettled = false;
    ++m_stage;
    return true;
}

void
StagedSearch::PlanBatch(double rate)
{
    auto& batch = m_next.emplace(Batch{m_stage, rate, m_stage == PILOT ? 1 : m_plan.runs, {}});
    if (m_stage > 1)
    {
        m_disputed = {std::min(m_disputed.first, rate), std::max(m_disputed.second, rate)};
    }
    if (m_stage == PILOT)
    {
        batch.settings = {{WARMUP, "0s"}, {WARMUP_REQUESTS, "0"}};
    }
    if ((m_stage == PILOT || m_fixedLength) && !FixesLength(m_settings))
    {
        batch.settings[attributes::NUM_REQUESTS] = FormatNumber(PILOT_REQUESTS);
    }
    if (m_stage == PILOT)
    {
        return;
    }

    double warmup =
        std::max(ParseSeconds(m_settings.GetText(WARMUP), WARMUP),
                 m_settings.GetNumber(WARMUP_REQUESTS) / (rate * m_basis.GetRequestsPerArrival()));
    const bool choosesWarmup =
        !m_settings.FindGiven(WARMUP) && !m_settings.FindGiven(WARMUP_REQUESTS) && warmup == 0;
    const double measured = std::min(std::max(m_arrivals / rate, m_seconds),
                                     MOST_REQUESTS / m_basis.GetRequestsPerArrival() / rate);
    const double fixedSeconds =
        ParseSeconds(m_settings.GetText(attributes::DURATION), attributes::DURATION);
    if (choosesWarmup && m_fixedLength && (fixedSeconds == 0 || m_basis.seconds < fixedSeconds / 2))
    {
        batch.settings[WARMUP_REQUESTS] =
            FormatNumber(std::floor(WARMUP_SHARE * m_basis.allRequests));
    }
    else if (choosesWarmup)
    {
        warmup = WARMUP_SHARE * (m_fixedLength ? fixedSeconds : measured);
        batch.settings[WARMUP] = FormatTime(warmup);
    }
    if (!m_fixedLength)
    {
        batch.settings[attributes::DURATION] = FormatTime(warmup + measured);
    }
}

StagedSearch::Scales
StagedSearch::Measure(double rate, const std::vector<const LlmSummary*>& runs)
{
    const auto mean = [&](const char* key) {
        double sum = 0;
        for (const auto* run : runs)
        {
            sum += GetOrZero(*run, key);
        }
        return sum / static_cast<double>(runs.size());
    };
    Scales scales{rate,
                  mean("requests"),
                  mean("requests") + mean("warmup_requests"),
                  mean("offered_duration"),
                  0,
                  mean("time_scale")};
    for (const auto* run : runs)
    {
        scales.worstGrowth = std::max(scales.worstGrowth, GetOrZero(*run, "backlog_growth"));
    }
    // A queue of n requests forgets its past in about n^2 arrivals.
    const double requestRate = rate * scales.GetRequestsPerArrival();
    const double queue = requestRate * mean("p95_ttft_ms") / 1e3;
    scales.neededSeconds =
        std::max(TIME_SCALES * scales.timeScale,
                 std::min(10 * queue * queue, REQUESTS_TO_SEE_GROWTH) / requestRate);
    return scales;
}

double
StagedSearch::Scales::GetRequestsPerArrival() const
{
    return std::max(requests, 1.0) / std::max(rate * seconds, 1.0);
}

StagedSearch::Result
StagedSearch::GetResult() const
{
    Result result;
    static_cast<CapacitySearch::Result&>(result) = m_search.GetResult();
    if (result.capacity)
    {
        const auto& scales = m_scales.at(*result.capacity);
        result.seconds = scales.seconds;
        result.limit = result.atCeiling ? "collapse" : result.overloadsNext ? "throughput" : "slo";
        result.neededSeconds = scales.neededSeconds;
        // The next rate may have failed only because the warm-up left nothing of its runs.
        const auto& next = m_scales.upper_bound(*result.capacity)->second;
        // Few requests show only a gross overload.
        const bool coarse = m_fixedLength && result.overloadsNext &&
                            scales.requests * m_plan.runs < REQUESTS_TO_SEE_GROWTH;
        result.tooShort =
            m_unsettled || coarse || scales.seconds < scales.neededSeconds || next.requests == 0;
    }
    else
    {
        result.tooShort = result.status == CapacitySearch::Status::UNBOUNDED ||
                          m_scales.begin()->second.requests == 0;
    }
    return result;
}

bool
StagedSearch::IsCurrent(uint32_t stage, double rate) const
{
    const double margin = 1 + SETTLED_FALL;
    return stage == m_stage ||
           (stage == 1 && !m_fixedLength &&
            (rate * margin < m_disputed.first || rate > m_disputed.second * margin));
}

} // namespace ns3::llm
