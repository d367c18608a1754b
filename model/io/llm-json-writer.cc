// SPDX-License-Identifier: GPL-2.0-only

#include "llm-json-writer.h"

#include <boost/json/serialize.hpp>

namespace ns3::llm
{

JsonWriter::JsonWriter(size_t depth)
    : m_lineStart(depth > 0 ? '\n' + std::string(2 * depth, ' ') : "")
{
}

JsonWriter&
JsonWriter::Add(std::string_view key, const boost::json::value& value)
{
    return AddJson(key, boost::json::serialize(value));
}

JsonWriter&
JsonWriter::AddJson(std::string_view key, std::string_view json)
{
    m_members.append(m_members.empty() ? "" : ",").append(m_lineStart);
    m_members += boost::json::serialize(boost::json::string_view(key.data(), key.size()));
    m_members.append(m_lineStart.empty() ? ":" : ": ").append(json);
    return *this;
}

std::string
JsonWriter::GetText() const
{
    const auto outdented = m_lineStart.empty() ? "" : m_lineStart.substr(0, m_lineStart.size() - 2);
    return '{' + m_members + outdented + '}';
}

} // namespace ns3::llm
