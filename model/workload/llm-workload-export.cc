// SPDX-License-Identifier: GPL-2.0-only

#include "llm-workload-export.h"

#include "ns3/llm-error.h"

#include <boost/json/serialize.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <unistd.h>

namespace ns3::llm
{

namespace
{

template <typename Items, typename GetNumber>
std::string
ListMember(const char* key, const Items& items, GetNumber getNumber)
{
    std::string text;
    for (const auto& item : items)
    {
        text += (text.empty() ? "" : ",") + std::to_string(getNumber(item));
    }
    return text.empty() ? text : std::string(",\"") + key + "\":[" + text + "]";
}

std::string
TextMember(const char* key, const std::string& text)
{
    return text.empty() ? text
                        : std::string(",\"") + key +
                              "\":" + boost::json::serialize(boost::json::string_view(text));
}

std::string
NumberMember(const char* key, int64_t number)
{
    return number == 0 ? "" : std::string(",\"") + key + "\":" + std::to_string(number);
}

std::string
FormatSlo(const LlmSlo& slo)
{
    std::string text;
    for (const auto& [name, limit] :
         {std::pair("ttft:", slo.ttft), std::pair("tpot:", slo.tpot), std::pair("e2el:", slo.e2el)})
    {
        if (limit)
        {
            text +=
                (text.empty() ? "" : ",") + (name + std::to_string(limit->GetNanoSeconds())) + "ns";
        }
    }
    return text;
}

} // namespace

WorkloadExport::WorkloadExport(std::string path,
                               uint32_t clients,
                               const std::vector<ClosedLoop>& loops)
    : m_path(std::move(path)),
      m_partPath(m_path + ".part" + std::to_string(getpid()))
{
    std::error_code ignored;
    if (const auto status = std::filesystem::symlink_status(m_path, ignored);
        std::filesystem::exists(status) && !std::filesystem::is_regular_file(status))
    {
        throw LlmError("ns3::LlmPacedWorkload::Export: " + m_path +
                       " exists and is not a plain file");
    }
    m_file.open(m_partPath, std::ios::binary | std::ios::in | std::ios::out | std::ios::trunc);
    CheckWritten();
    // Without a name, it leaves nothing behind however the run ends.
    std::filesystem::remove(m_partPath, ignored);
    m_file << R"({"format":")" << FORMAT << R"(","format_version":)" << VERSION
           << NumberMember("clients", clients)
           << ListMember("loop_users", loops, [](const auto& loop) { return loop.users; })
           << ListMember("loop_first_client",
                         loops,
                         [](const auto& loop) { return loop.clients.first; })
           << ListMember("loop_clients", loops, [](const auto& loop) { return loop.clients.count; })
           << ListMember("loop_duration_ns",
                         loops,
                         [](const auto& loop) { return loop.durationNs; })
           << "}\n";
}

void
WorkloadExport::Write(const Conversation& conversation, std::optional<uint32_t> loop)
{
    const auto& request = conversation.first.request;
    WriteTurn(conversation.first,
              loop ? "\"loop\":" + std::to_string(*loop)
                   : "\"arrival_ns\":" + std::to_string(request.sendTime.GetNanoSeconds()) +
                         ",\"client\":" + std::to_string(request.client));
    for (const auto& turn : conversation.later)
    {
        WriteTurn(turn, "\"follows\":1");
    }
    CheckWritten();
}

void
WorkloadExport::WriteTurn(const Turn& turn, const std::string& start)
{
    const auto& request = turn.request;
    m_file << '{' << start << NumberMember("prompt_tokens", request.promptTokens)
           << NumberMember("output_tokens", request.outputTokens)
           << NumberMember("max_tokens", request.maxTokens)
           << NumberMember("priority", request.priority) << TextMember("id", request.id)
           << NumberMember("think_ns", turn.think.GetNanoSeconds());
    if (request.requestClass)
    {
        m_file << TextMember("class", request.requestClass->name)
               << TextMember("slo", FormatSlo(request.requestClass->slo));
    }
    if (request.conversation)
    {
        m_file << ",\"conversation\":" << *request.conversation
               << NumberMember("turn", request.turn);
    }
    m_file << ListMember("segment_ids", request.segments, [](const auto& segment) {
        return segment.id;
    }) << ListMember("segment_tokens", request.segments, [](const auto& segment) {
        return segment.tokens;
    }) << "}\n";
}

void
WorkloadExport::Commit()
{
    m_file.flush();
    m_file.seekg(0);
    CheckWritten();
    std::ofstream part(m_partPath, std::ios::binary);
    part << m_file.rdbuf();
    const bool whole = m_file.peek() == EOF;
    part.close();
    if (!whole || !part || std::rename(m_partPath.c_str(), m_path.c_str()) != 0)
    {
        const int cause = errno;
        std::error_code ignored;
        std::filesystem::remove(m_partPath, ignored);
        Refuse(cause);
    }
}

void
WorkloadExport::CheckWritten() const
{
    if (!m_file)
    {
        Refuse(errno);
    }
}

void
WorkloadExport::Refuse(int cause) const
{
    throw LlmError("ns3::LlmPacedWorkload::Export: cannot write " + m_path + ": " +
                   std::strerror(cause));
}

} // namespace ns3::llm
