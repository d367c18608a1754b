// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_STAGED_SEARCH_H
#define LLM_STAGED_SEARCH_H

#include "../cli/llm-plan.h"
#include "llm-capacity-search.h"

#include "ns3/llm-summary.h"

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

/// Finds a capacity that holds on a long run, by one CapacitySearch for each of a few run lengths.
///
/// A pilot of short single runs finds the rough rate and the workload's time scales. The first
/// stage is sized from those, and each later one repeats the search near the last answer with
/// longer runs, until the answer stays put. A length that the user has fixed is kept: the pilot is
/// then one run, there is one stage, and the answer is marked if that length is too short to tell.
class StagedSearch
{
  public:
    static constexpr uint32_t PILOT = 0;

    /// The runs to make next.
    struct Batch
    {
        uint32_t stage{PILOT};
        double rate{0};
        uint32_t runs{1};
        std::map<std::string, std::string> settings; ///< Their length and warm-up
    };

    struct Result : CapacitySearch::Result
    {
        bool tooShort{false}; ///< Longer runs might give another answer
        double seconds{0};    ///< For which load was measured, in each run at the capacity
        double neededSeconds{0};

        /// What binds: slo, throughput or collapse; empty without a capacity.
        std::string limit;
    };

    /// @param settings of the point
    StagedSearch(const Settings& settings, const Plan& plan);

    /// Nothing once the search is over.
    const std::optional<Batch>& GetNext() const
    {
        return m_next;
    }

    /// Takes the summaries of that batch. Throws LlmError if they show that there is no SLO.
    void Add(const std::vector<const LlmSummary*>& runs);

    Result GetResult() const;

    /// Whether a batch belongs in the tables: it is of the last stage, or of an earlier one and
    /// away from the rates about which the stages may disagree.
    bool IsCurrent(uint32_t stage, double rate) const;

    /// Whether the search chooses the length of runs that are simulated packet by packet.
    static bool IsSlow(const Settings& settings);

  private:
    /// The means of a batch that decide the length of runs.
    struct Scales
    {
        double rate{0};
        double requests{0};      ///< Measured
        double allRequests{0};   ///< With the warm-up
        double seconds{0};       ///< For which load was measured
        double neededSeconds{0}; ///< For the start and the end of a run not to matter

        double timeScale{0};
        double worstGrowth{0}; ///< Of any run's backlog

        double GetRequestsPerArrival() const;
    };

    static Scales Measure(double rate, const std::vector<const LlmSummary*>& runs);

    /// Keeps the answer clear of the rates at which a run broke down for good.
    void AvoidCollapse();

    /// Starts the stage after the one that has ended. Returns false if none is needed.
    bool StartStage();

    void PlanBatch(double rate);

    const Settings& m_settings;
    const Plan& m_plan;
    double m_firstRate;
    bool m_fixedLength;
    uint32_t m_stage{PILOT};
    CapacitySearch m_search;
    std::map<double, Scales> m_scales; ///< Of this stage, by rate
    Scales m_basis;                    ///< Of the stage before, at its answer
    double m_arrivals{0};              ///< The least in the measured part of this stage's runs
    double m_seconds{0};               ///< Likewise
    bool m_unsettled{false};           ///< The answer was still falling at the longest runs
    std::pair<double, double> m_disputed{HUGE_VAL, 0};
    std::optional<Batch> m_next;
};

} // namespace ns3::llm

#endif // LLM_STAGED_SEARCH_H
