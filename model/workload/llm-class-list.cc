// SPDX-License-Identifier: GPL-2.0-only

#include "llm-class-list.h"

#include "../io/llm-text.h"
#include "llm-streams.h"

#include "ns3/llm-error.h"

#include <boost/algorithm/string/case_conv.hpp>
#include <limits>
#include <set>
#include <sstream>

namespace ns3::llm
{

namespace
{

ClassEntry
ParseClass(const std::string& text)
{
    ClassEntry entry;
    const auto colon = text.find(':');
    entry.name = Trim(text.substr(0, colon));
    if (entry.name.empty() || entry.name.find('=') != std::string::npos)
    {
        throw LlmError(
            "ns3::LlmSyntheticWorkload::Classes: '" + text +
            "' does not begin with a name, as in 'chat: rate=2 priority=0; batch: rate=1'");
    }
    const auto what = "ns3::LlmSyntheticWorkload::Classes: " + entry.name + ": ";
    std::set<std::string> seen;
    std::istringstream words(colon == std::string::npos ? "" : text.substr(colon + 1));
    for (std::string word; words >> word;)
    {
        const auto equals = word.find('=');
        const auto name = boost::to_lower_copy(word.substr(0, equals));
        if (equals == std::string::npos || !seen.insert(name).second)
        {
            throw LlmError(what + "expected each setting once, as NAME=VALUE with no space, not '" +
                           word + "'");
        }
        const auto value = word.substr(equals + 1);
        if (name == "clients")
        {
            entry.clients = static_cast<uint32_t>(
                ParseCount(value, what + name, std::numeric_limits<uint32_t>::max()));
        }
        else if (name == "share")
        {
            entry.share = ParseNumber(value, what + name);
        }
        else if (name == "classes" || name == "classname" || name == "export")
        {
            throw LlmError(what + "a class cannot set " + name);
        }
        else
        {
            entry.attributes.emplace_back(name, value);
        }
    }
    if (entry.share.value_or(1) <= 0 || (seen.count("clients") > 0 && entry.clients == 0))
    {
        throw LlmError(what + "share and clients must be above 0");
    }
    return entry;
}

} // namespace

std::vector<ClassEntry>
ParseClassList(const std::string& text)
{
    std::vector<ClassEntry> entries;
    std::set<std::string> names;
    for (const auto& item : Split(text, ';'))
    {
        if (!item.empty() && !names.insert(entries.emplace_back(ParseClass(item)).name).second)
        {
            throw LlmError("ns3::LlmSyntheticWorkload::Classes: two classes are named " +
                           entries.back().name);
        }
    }
    if (entries.empty() || entries.size() > Streams::MAX_CLASSES)
    {
        throw LlmError("ns3::LlmSyntheticWorkload::Classes: give from 1 to " +
                       std::to_string(Streams::MAX_CLASSES) + " classes");
    }
    return entries;
}

} // namespace ns3::llm
