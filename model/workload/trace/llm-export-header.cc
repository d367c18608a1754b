// SPDX-License-Identifier: GPL-2.0-only

#include "llm-export-header.h"

#include "../../io/llm-text.h"
#include "../llm-workload-export.h"
#include "llm-block-ids.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <limits>

namespace ns3::llm
{

std::optional<ExportHeader>
ExportHeader::Read(const Record& record)
{
    const auto get = [&record](const char* label) {
        const auto index = static_cast<std::size_t>(
            std::find(record.labels.begin(), record.labels.end(), label) - record.labels.begin());
        return index < record.values.size() ? record.values[index] : std::string_view();
    };
    if (get("format") != WorkloadExport::FORMAT)
    {
        return std::nullopt;
    }
    if (get("format_version") != std::to_string(WorkloadExport::VERSION))
    {
        throw LlmError("the export has format_version " + Quote(get("format_version")) +
                       ", and this release reads version " +
                       std::to_string(WorkloadExport::VERSION));
    }
    const auto getList = [&get](const char* label) {
        std::vector<uint64_t> numbers;
        ReadIdList(get(label), numbers);
        return numbers;
    };
    ExportHeader header;
    header.clients = static_cast<uint32_t>(
        ParseCount(get("clients"), "clients", std::numeric_limits<uint32_t>::max()));
    if (const auto limit = get("max_open"); !limit.empty())
    {
        header.openLimit =
            static_cast<uint32_t>(ParseCount(limit, "max_open", ClosedLoop::MAX_USERS));
    }
    const auto users = getList("loop_users");
    const auto first = getList("loop_first_client");
    const auto count = getList("loop_clients");
    const auto duration = getList("loop_duration_ns");
    constexpr std::size_t MAX_LOOPS = 64;
    bool valid = users.size() <= MAX_LOOPS && first.size() == users.size() &&
                 count.size() == users.size() && duration.size() == users.size();
    for (std::size_t i = 0; valid && i < users.size(); ++i)
    {
        valid = users[i] > 0 && users[i] <= ClosedLoop::MAX_USERS && first[i] < header.clients &&
                count[i] > 0 && count[i] <= header.clients - first[i] &&
                duration[i] <= std::numeric_limits<int64_t>::max();
        header.loops.push_back({static_cast<uint32_t>(users[i]),
                                {static_cast<uint32_t>(first[i]), static_cast<uint32_t>(count[i])},
                                static_cast<int64_t>(duration[i])});
    }
    if (!valid)
    {
        throw LlmError("the export's lists of closed loops do not fit each other or its clients");
    }
    return header;
}

} // namespace ns3::llm
