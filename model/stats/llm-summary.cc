// SPDX-License-Identifier: GPL-2.0-only

#include "llm-summary.h"

#include "../io/llm-csv-row.h"
#include "../io/llm-json-writer.h"
#include "../io/llm-text.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>

namespace ns3
{

namespace
{

namespace json = boost::json;

constexpr uint64_t FORMAT_VERSION = 1;

std::string
ToText(const LlmSummary::Value& value)
{
    if (const auto* flag = std::get_if<bool>(&value))
    {
        return *flag ? "true" : "false";
    }
    if (const auto* count = std::get_if<uint64_t>(&value))
    {
        return std::to_string(*count);
    }
    if (const auto* number = std::get_if<double>(&value))
    {
        return llm::FormatNumber(*number);
    }
    const auto* text = std::get_if<std::string>(&value);
    return text ? *text : "";
}

std::string
SettingToJson(const std::vector<std::string>& values)
{
    std::string list;
    for (const auto& value : values)
    {
        list += (list.empty() ? "" : ", ") + json::serialize(json::string_view(value));
    }
    return values.size() == 1 ? list : "[" + list + "]";
}

LlmSummary::Value
ValueFromJson(const json::value& value)
{
    if (value.is_null())
    {
        return {};
    }
    if (value.is_bool())
    {
        return value.get_bool();
    }
    if (value.is_string())
    {
        return std::string(value.get_string().data(), value.get_string().size());
    }
    if (value.is_uint64() || (value.is_int64() && value.get_int64() >= 0))
    {
        return value.to_number<uint64_t>();
    }
    return value.to_number<double>();
}

LlmSummary::Settings
SettingsFromJson(const json::object& config)
{
    LlmSummary::Settings settings;
    for (const auto& setting : config)
    {
        const auto& value = setting.value();
        auto& values = settings[std::string(setting.key())];
        for (const auto& item : value.is_array() ? value.get_array() : json::array(1, value))
        {
            values.emplace_back(item.as_string().data(), item.as_string().size());
        }
    }
    return settings;
}

} // namespace

LlmSummary
LlmSummary::Read(const std::string& directory)
{
    const auto path = (std::filesystem::path(directory) / "summary.json").string();
    std::ostringstream text;
    if (!(text << std::ifstream(path, std::ios::binary).rdbuf()))
    {
        throw LlmError("cannot read " + path);
    }
    try
    {
        return FromJson(text.str());
    }
    catch (const LlmError& error)
    {
        throw LlmError(path + ": " + error.what());
    }
}

LlmSummary
LlmSummary::FromJson(const std::string& text)
{
    json::parse_options options;
    options.allow_invalid_utf8 = true; // A user's names come back as they were given.
    LlmSummary summary;
    try
    {
        const auto document = json::parse(text, {}, options);
        if (document.as_object().at("format_version").to_number<uint64_t>() > FORMAT_VERSION)
        {
            throw LlmError("a newer version of llm-serving wrote this summary");
        }
        for (const auto& entry : document.as_object())
        {
            if (entry.key() == "config")
            {
                summary.m_config = SettingsFromJson(entry.value().as_object());
            }
            else if (entry.key() != "format_version")
            {
                summary.Set(std::string(entry.key()), ValueFromJson(entry.value()));
            }
        }
    }
    catch (const LlmError&)
    {
        throw;
    }
    catch (const std::exception&)
    {
        throw LlmError("not a summary of llm-serving, or a damaged one");
    }
    return summary;
}

std::string
LlmSummary::ToJson() const
{
    llm::JsonWriter document(1);
    for (const auto& [key, value] : m_values)
    {
        const auto text = ToText(value);
        std::holds_alternative<std::string>(value)
            ? document.Add(key, json::string_view(text))
            : document.AddJson(key, text.empty() ? "null" : text);
    }
    llm::JsonWriter config(2);
    for (const auto& [name, values] : m_config)
    {
        config.AddJson(name, SettingToJson(values));
    }
    return document.AddJson("config", config.GetText()).GetText() + '\n';
}

LlmSummary::LlmSummary()
    : m_values{{"format_version", FORMAT_VERSION}}
{
}

std::vector<std::string>
LlmSummary::GetKeys() const
{
    std::vector<std::string> keys;
    keys.reserve(m_values.size());
    for (const auto& [key, value] : m_values)
    {
        keys.push_back(key);
    }
    return keys;
}

bool
LlmSummary::Has(const std::string& key) const
{
    return Find(key) < m_values.size();
}

double
LlmSummary::Get(const std::string& key) const
{
    const auto& value = At(key);
    if (const auto* number = std::get_if<double>(&value))
    {
        return *number;
    }
    if (const auto* count = std::get_if<uint64_t>(&value))
    {
        return static_cast<double>(*count);
    }
    if (const auto* flag = std::get_if<bool>(&value))
    {
        return *flag ? 1 : 0;
    }
    if (std::holds_alternative<std::string>(value))
    {
        throw LlmError("the summary's \"" + key + "\" is a text, not a number");
    }
    return std::numeric_limits<double>::quiet_NaN();
}

std::string
LlmSummary::GetText(const std::string& key) const
{
    return ToText(At(key));
}

void
LlmSummary::Set(const std::string& key, Value value)
{
    if (key == "config")
    {
        throw LlmError("the summary's key \"config\" is reserved for the settings");
    }
    if (const auto* number = std::get_if<double>(&value))
    {
        // Kept as the file has it, so that a summary that is read back equals the original.
        value =
            std::isfinite(*number) ? llm::ParseNumber(llm::FormatNumber(*number), key) : Value{};
    }
    const size_t position = Find(key);
    if (position == m_values.size())
    {
        m_values.emplace_back(key, Value{});
    }
    m_values[position].second = std::move(value);
}

std::vector<std::string>
LlmSummary::GetClasses() const
{
    const std::string prefix = "class.";
    std::vector<std::string> names;
    for (const auto& [key, value] : m_values)
    {
        const auto dot = key.rfind('.');
        if (key.rfind(prefix, 0) == 0 && dot >= prefix.size() && key.substr(dot) == ".requests")
        {
            names.push_back(key.substr(prefix.size(), dot - prefix.size()));
        }
    }
    return names;
}

std::vector<std::string>
LlmSummary::GetWarnings() const
{
    return llm::Split(Has("warnings") ? GetText("warnings") : "", '\n');
}

const LlmSummary::Settings&
LlmSummary::GetConfig() const
{
    return m_config;
}

void
LlmSummary::SetConfig(Settings config)
{
    m_config = std::move(config);
}

size_t
LlmSummary::Find(const std::string& key) const
{
    const auto hasKey = [&](const auto& entry) { return entry.first == key; };
    return std::find_if(m_values.begin(), m_values.end(), hasKey) - m_values.begin();
}

const LlmSummary::Value&
LlmSummary::At(const std::string& key) const
{
    if (!Has(key))
    {
        throw LlmError("the summary has no key \"" + key + "\"");
    }
    return m_values[Find(key)].second;
}

} // namespace ns3
