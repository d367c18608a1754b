// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_REPLAY_H
#define LLM_REPLAY_H

#include "llm-measured-run.h"

#include "ns3/llm-summary.h"

#include <filesystem>
#include <string>
#include <vector>

namespace ns3
{
class LlmExperimentHelper;
}

namespace ns3::llm
{

/// Simulates a measured run, in a scratch folder and without printing.
class Replay
{
  public:
    struct Result
    {
        std::vector<TimedRequest> requests; ///< One for each measured request, in their order
        LlmSummary summary;
    };

    /// `args` are the experiment's. If `ownTrace`, they name a trace with the measured run's ids.
    Replay(LlmExperimentHelper& experiment,
           std::vector<std::string> args,
           const MeasuredRun& measured,
           bool ownTrace);
    ~Replay();
    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;

    /// Throws LlmError if the simulation fails, or does not complete a measured request.
    Result Run(double scale) const;

  private:
    std::string WriteTrace() const;
    std::filesystem::path Simulate(double scale) const;

    LlmExperimentHelper& m_experiment;
    std::vector<std::string> m_args;
    const MeasuredRun& m_measured;
    bool m_ownTrace;
    std::filesystem::path m_folder;
};

} // namespace ns3::llm

#endif // LLM_REPLAY_H
