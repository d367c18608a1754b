// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_WORKLOAD_EXPORT_H
#define LLM_WORKLOAD_EXPORT_H

#include "../io/llm-output-file.h"
#include "llm-conversation.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

class JsonWriter;

/// Writes a workload as JSON Lines that keep all that a replay needs. The file appears whole at
/// Commit, or not at all.
class WorkloadExport
{
  public:
    static constexpr const char* FORMAT = "llm-serving-workload";
    static constexpr uint32_t VERSION = 1;

    WorkloadExport(const std::string& path,
                   uint32_t clients,
                   uint32_t openLimit,
                   const std::vector<ClosedLoop>& loops);

    /// `loop` is the closed loop that takes the conversation, if one does.
    void Write(const Conversation& conversation, std::optional<uint32_t> loop);

    void Commit();

  private:
    /// `line` has the members that say when the request is sent.
    void WriteTurn(const Turn& turn, JsonWriter& line);

    OutputFile m_file;
};

} // namespace ns3::llm

#endif // LLM_WORKLOAD_EXPORT_H
