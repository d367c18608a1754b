// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_JSON_WRITER_H
#define LLM_JSON_WRITER_H

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

namespace ns3::llm
{

/// Builds the text of one JSON object, with its members in the order of their adding.
class JsonWriter
{
  public:
    /// @param depth 0 for one line; otherwise a line for each member, indented by so many levels
    explicit JsonWriter(size_t depth = 0);

    JsonWriter& Add(std::string_view key, const boost::json::value& value);

    /// For a value that is JSON already, such as a number with chosen digits.
    JsonWriter& AddJson(std::string_view key, std::string_view json);

    /// The whole object, without a line break after it.
    std::string GetText() const;

  private:
    std::string m_lineStart;
    std::string m_members;
};

} // namespace ns3::llm

#endif // LLM_JSON_WRITER_H
