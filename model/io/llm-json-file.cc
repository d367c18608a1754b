// SPDX-License-Identifier: GPL-2.0-only

#include "llm-json-file.h"

#include "llm-text-file.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <boost/json/parser.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

namespace ns3::llm
{

namespace
{

/// Python writes numbers that JSON does not have, and that Boost reads only from 1.83.
std::string
ReplaceNonFinite(std::string_view text)
{
    std::string json;
    bool quoted = false;
    while (!text.empty())
    {
        auto piece = text.substr(0, quoted && text.front() == '\\' ? 2 : 1);
        auto length = piece.size();
        quoted = quoted != (piece == "\"");
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"})
        {
            if (!quoted && text.substr(0, word.size()) == word)
            {
                piece = "null";
                length = word.size();
            }
        }
        json += piece;
        text.remove_prefix(length);
    }
    return json;
}

} // namespace

JsonFile::JsonFile(std::string path)
    : m_path(std::move(path))
{
    const auto text = ReplaceNonFinite(TextFile::ReadAll(m_path));
    boost::json::parse_options options;
    options.allow_comments = options.allow_trailing_commas = options.allow_invalid_utf8 = true;
    boost::json::parser parser({}, options);
    boost::system::error_code error;
    const auto used = parser.write(text, error);
    if (error)
    {
        const auto end = text.begin() + static_cast<std::ptrdiff_t>(used);
        throw LlmError(m_path + ", line " +
                       std::to_string(std::count(text.begin(), end, '\n') + 1) +
                       ": not valid JSON (" + error.message() + ")");
    }
    auto value = parser.release();
    if (!value.is_object())
    {
        throw LlmError(m_path + " must hold a JSON object");
    }
    m_object = std::move(value.as_object());
}

bool
JsonFile::Has(const std::string& key) const
{
    return m_object.contains(key);
}

const boost::json::value*
JsonFile::Find(const std::string& key) const
{
    const auto* value = m_object.if_contains(key);
    return value && !value->is_null() ? value : nullptr;
}

std::optional<double>
JsonFile::FindNumber(const std::string& key) const
{
    const auto* value = Find(key);
    if (value && (!value->is_number() || !std::isfinite(value->to_number<double>())))
    {
        Refuse(key, "is not a number");
    }
    return value ? std::optional(value->to_number<double>()) : std::nullopt;
}

std::optional<uint32_t>
JsonFile::FindCount(const std::string& key) const
{
    const auto number = FindNumber(key);
    if (!number)
    {
        return std::nullopt;
    }
    if (*number < 0 || *number > std::numeric_limits<int32_t>::max() ||
        *number != std::floor(*number))
    {
        Refuse(key, "is not a whole number from 0 to 2^31");
    }
    return static_cast<uint32_t>(*number);
}

std::optional<bool>
JsonFile::FindFlag(const std::string& key) const
{
    const auto* value = Find(key);
    if (value && !value->is_bool())
    {
        Refuse(key, "is not true or false");
    }
    return value ? std::optional(value->as_bool()) : std::nullopt;
}

std::optional<std::string>
JsonFile::FindText(const std::string& key) const
{
    const auto* value = Find(key);
    if (value && !value->is_string())
    {
        Refuse(key, "is not text");
    }
    return value ? std::optional<std::string>(value->as_string().c_str()) : std::nullopt;
}

uint32_t
JsonFile::GetPositiveCount(const std::string& key) const
{
    const auto count = FindCount(key).value_or(0);
    if (count == 0)
    {
        Refuse(key, Find(key) ? "must be above 0" : "is missing");
    }
    return count;
}

void
JsonFile::Refuse(const std::string& key, const std::string& problem) const
{
    throw LlmError(m_path + ": " + key + " " + problem);
}

} // namespace ns3::llm
