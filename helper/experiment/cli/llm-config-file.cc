// SPDX-License-Identifier: GPL-2.0-only

#include "llm-config-file.h"

#include "../../../model/io/llm-text-file.h"
#include "../../../model/io/llm-text.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

namespace ns3::llm
{

namespace
{

bool
IsEntryKind(const std::string& word)
{
    return word == "default" || word == "global" || word == "value";
}

std::vector<ConfigEntry>
ReadRawText(std::istream& file, const std::string& path)
{
    std::vector<ConfigEntry> entries;
    std::string line;
    for (size_t number = 1; std::getline(file, line); ++number)
    {
        std::istringstream words(line);
        std::string kind;
        if (!(words >> kind) || kind.front() == '#')
        {
            continue;
        }
        std::string name;
        std::string rest;
        std::getline(words >> name, rest);
        const auto quoted = Trim(rest);
        const auto place = path + ":" + std::to_string(number);
        if (!IsEntryKind(kind) || quoted.size() < 2 || quoted.front() != '"' ||
            quoted.back() != '"')
        {
            throw LlmError(place +
                           R"(: expected a line like default ns3::Type::Attribute "value")");
        }
        entries.push_back({name, std::string(quoted.substr(1, quoted.size() - 2)), place});
    }
    return entries;
}

std::vector<ConfigEntry>
ReadXml(std::istream& file, const std::string& path)
{
    namespace tree = boost::property_tree;
    std::vector<ConfigEntry> entries;
    try
    {
        tree::ptree document;
        tree::read_xml(file, document, tree::xml_parser::no_comments);
        for (const auto& [kind, element] : document.get_child("ns3"))
        {
            if (!IsEntryKind(kind))
            {
                throw tree::ptree_error("unknown element <" + kind + ">");
            }
            entries.push_back(
                {element.get<std::string>(kind == "value" ? "<xmlattr>.path" : "<xmlattr>.name"),
                 element.get<std::string>("<xmlattr>.value"),
                 path});
        }
    }
    catch (const tree::xml_parser_error& error)
    {
        throw LlmError(path + ":" + std::to_string(error.line()) + ": " + error.message());
    }
    catch (const tree::ptree_error& error)
    {
        throw LlmError(path + ": not a ConfigStore file: " + error.what());
    }
    return entries;
}

} // namespace

std::vector<ConfigEntry>
ReadConfigFile(const std::string& path)
{
    auto text = TextFile::ReadAll(path);
    if (text.find('\n') == std::string::npos)
    {
        std::replace(text.begin(), text.end(), '\r', '\n');
    }
    std::istringstream content(text);
    auto entries =
        Trim(text).substr(0, 1) == "<" ? ReadXml(content, path) : ReadRawText(content, path);
    if (entries.empty())
    {
        throw LlmError("the ConfigStore file '" + path + "' has no settings");
    }
    return entries;
}

} // namespace ns3::llm
