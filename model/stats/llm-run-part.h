// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_RUN_PART_H
#define LLM_RUN_PART_H

#include "../io/llm-output-file.h"
#include "llm-outcome-joiner.h"
#include "llm-run-totals.h"

#include <cstdint>
#include <filesystem>

namespace ns3::llm
{

/// Stores what one process of a distributed run saw. The file is binary, and is read only by the
/// same program within the same run.
class RunPartWriter
{
  public:
    RunPartWriter(const std::filesystem::path& directory, uint32_t part);

    void AddClientOutcome(const LlmRequest& request, const LlmClientOutcome& outcome, Time now);
    void AddServerOutcome(uint64_t uid, const LlmServerOutcome& outcome);
    void Commit(const RunTotals& totals);

  private:
    OutputFile m_file;
};

/// Passes every attempt of the parts to the sink, joined with its servers' outcomes.
RunTotals ReadRunParts(const std::filesystem::path& directory,
                       uint32_t parts,
                       const AttemptSink& sink);

void RemoveRunParts(const std::filesystem::path& directory, uint32_t parts);

} // namespace ns3::llm

#endif // LLM_RUN_PART_H
