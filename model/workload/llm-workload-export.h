// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_WORKLOAD_EXPORT_H
#define LLM_WORKLOAD_EXPORT_H

#include "llm-conversation.h"

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

namespace ns3::llm
{

/// Writes a workload as JSON Lines that keep all that a replay needs. The file appears whole at
/// Commit, or not at all.
class WorkloadExport
{
  public:
    static constexpr const char* FORMAT = "llm-serving-workload";
    static constexpr uint32_t VERSION = 1;

    WorkloadExport(std::string path, uint32_t clients, const std::vector<ClosedLoop>& loops);

    /// `loop` is the closed loop that takes the conversation, if one does.
    void Write(const Conversation& conversation, std::optional<uint32_t> loop);

    void Commit();

  private:
    /// `start` is the member that says when the request is sent.
    void WriteTurn(const Turn& turn, const std::string& start);
    void CheckWritten() const;
    [[noreturn]] void Refuse(int cause) const;

    std::string m_path;
    std::string m_partPath;
    std::fstream m_file;
};

} // namespace ns3::llm

#endif // LLM_WORKLOAD_EXPORT_H
