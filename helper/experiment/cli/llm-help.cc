// SPDX-License-Identifier: GPL-2.0-only

#include "llm-help.h"

#include "../../../model/common/llm-version.h"
#include "llm-arguments.h"
#include "llm-target.h"

#include "ns3/command-line.h"
#include "ns3/llm-error.h"
#include "ns3/nstime.h"

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <iostream>
#include <set>
#include <sstream>

namespace ns3::llm
{

namespace
{

constexpr size_t HELP_COLUMN = 24;
constexpr size_t LINE_WIDTH = 100;

void
PrintEntry(const std::string& name, const std::string& help)
{
    std::string line = "  --" + name;
    std::istringstream words(help);
    for (std::string word; words >> word;)
    {
        if (line.size() > HELP_COLUMN && line.size() + word.size() >= LINE_WIDTH)
        {
            std::cout << line << '\n';
            line.clear();
        }
        line.resize(std::max(line.size() + 1, HELP_COLUMN), ' ');
        line += word;
    }
    std::cout << line << '\n';
}

/// Turns "+1e+08ns" and "100000000ns" into "100ms".
std::string
ShortenTime(const std::string& text)
{
    const auto nanoseconds = Time(text).GetNanoSeconds();
    for (const auto& [size, unit] :
         {std::pair{1'000'000'000, "s"}, {1'000'000, "ms"}, {1000, "us"}})
    {
        if (nanoseconds % size == 0)
        {
            return std::to_string(nanoseconds / size) + unit;
        }
    }
    return text;
}

void
PrintFlag(const Flag& flag, const Script& script)
{
    auto help = flag.help;
    auto text = flag.defaultText;
    const auto checker = FindTarget(flag.name, script.flags, "--" + flag.name).checker;
    if (const auto place = FindDefault(flag.attribute))
    {
        help = place->Get().help;
        text = place->GetText();
    }
    if (Holds<TimeValue>(checker))
    {
        text = ShortenTime(text);
    }
    if (flag.refusesZero && (text == "0" || text == "0s" || text == "0bps"))
    {
        // To leave the flag out is the way to give the attribute its 0.
        boost::replace_first(help, " 0: ", " Default: ");
        boost::replace_first(help, " 0 takes ", " Default: ");
        text.clear();
    }
    for (const auto& [name, chosen] : script.defaults)
    {
        text = name == flag.name || name == flag.attribute ? chosen : text;
    }
    PrintEntry(flag.name, help + (text.empty() ? "" : " [" + text + "]"));
}

void
PrintHelp(const Script& script, const std::string& program)
{
    std::cout << "Usage: " << std::filesystem::path(program).filename().string()
              << " [--flag=value]...\n"
              << script.usage << (script.usage.empty() ? "" : "\n")
              << "Times and data rates need a unit, as in 12ms and 100Mbps. Defaults are in "
                 "brackets.\n";
    std::string group;
    std::set<std::string> shown;
    for (const auto& flag : script.flags)
    {
        if (flag.group != group)
        {
            group = flag.group;
            std::cout << '\n' << group << '\n';
        }
        if (shown.insert(flag.name).second)
        {
            PrintFlag(flag, script);
        }
    }
    std::cout << "\nns-3\n";
    PrintEntry("RngRun", "The number of the run, which chooses its random numbers. [1]");
    PrintEntry("ns3::Type::Name", "Any attribute's default.");
    PrintEntry("/NodeList/...", "An attribute of the objects at a Config path.");
    PrintEntry("PrintGroup", "The types in a group; this module's is LlmServing.");
    PrintEntry("PrintAttributes", "The attributes of a type, such as ns3::LlmEngine.");
    PrintEntry("version", "The versions of the module and of ns-3.");
}

} // namespace

bool
AnswerHelpFlags(const Script& script, const std::vector<std::string>& args)
{
    static const std::set<std::string> listings{"PrintAttributes",
                                                "PrintGlobals",
                                                "PrintGroup",
                                                "PrintGroups",
                                                "PrintTypeIds"};
    for (auto arg = args.begin() + 1; arg != args.end(); ++arg)
    {
        if (arg->rfind('-', 0) != 0)
        {
            continue;
        }
        const auto [name, value] = ParseArgument(*arg);
        if (name == "help" || name == "h" || name == "PrintHelp")
        {
            PrintHelp(script, args.front());
            return true;
        }
        if (name == "version" || name == "PrintVersion")
        {
            std::cout << "llm-serving " << GetModuleVersion() << ", ns-3 " << GetNs3Version()
                      << '\n';
            return true;
        }
        TypeId type;
        if (name == "PrintAttributes" && !TypeId::LookupByNameFailSafe(value.value_or(""), &type))
        {
            throw LlmError("--PrintAttributes needs a type; see --PrintGroup=LlmServing");
        }
        if (listings.count(name) > 0)
        {
            CommandLine().Parse({args.front(), *arg});
            return true;
        }
    }
    return false;
}

} // namespace ns3::llm
