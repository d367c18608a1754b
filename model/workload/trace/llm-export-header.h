// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_EXPORT_HEADER_H
#define LLM_EXPORT_HEADER_H

#include "../../io/llm-record-reader.h"
#include "../llm-conversation.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace ns3::llm
{

/// The first line of a file that WorkloadExport wrote.
struct ExportHeader
{
    uint32_t clients{0};
    uint32_t openLimit{0};
    std::vector<ClosedLoop> loops;

    /// Nothing if the record is no such line. Throws LlmError, without a position, on a bad one.
    static std::optional<ExportHeader> Read(const Record& record);
};

} // namespace ns3::llm

#endif // LLM_EXPORT_HEADER_H
