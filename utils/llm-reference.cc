// SPDX-License-Identifier: GPL-2.0-only

// Prints doc/reference.rst: the attributes and trace sources of every type in the module.

#include "ns3/address.h"
#include "ns3/data-rate.h"
#include "ns3/nstime.h"
#include "ns3/pointer.h"
#include "ns3/type-id.h"

#include <iostream>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <vector>

using namespace ns3;

namespace
{

using Row = std::vector<std::string>;

constexpr const char* INTRODUCTION =
    R"(.. Written by utils/build-docs from the TypeIds. Edit their help texts, not this file.

Attributes and trace sources
============================

Set an attribute's default with ``--ns3::Type::Attribute=value``, ``Config::SetDefault`` or a
ConfigStore file, or set it on one object through a helper. A type also has the attributes and
trace sources of its parent. Trace sources are reached by Config paths such as
``/NodeList/*/ApplicationList/*/$ns3::LlmServer/Engine/Step``.
)";

std::string
Escape(const std::string& text)
{
    static const std::regex markup(R"([\\*`|_]|-(?=-))");
    return std::regex_replace(text, markup, R"(\$&)");
}

std::string
Literal(const std::string& text)
{
    return text.empty() ? "empty" : "``" + text + "``";
}

std::string
WithoutNamespace(const std::string& name)
{
    return std::regex_replace(name, std::regex("ns3::"), "");
}

/// The value in the largest of the units, each 1000 times the last, that keeps it whole.
std::string
InWholeUnits(int64_t value, const std::vector<std::string>& units)
{
    size_t unit = 0;
    for (; value % 1000 == 0 && unit + 1 < units.size(); ++unit)
    {
        value /= 1000;
    }
    return std::to_string(value) + units[unit];
}

std::string
FormatDefault(const TypeId::AttributeInformation& attribute)
{
    const AttributeValue* value = PeekPointer(attribute.originalInitialValue);
    if (const auto* time = dynamic_cast<const TimeValue*>(value))
    {
        return Literal(InWholeUnits(time->Get().GetNanoSeconds(), {"ns", "us", "ms", "s"}));
    }
    if (const auto* rate = dynamic_cast<const DataRateValue*>(value))
    {
        const auto bits = static_cast<int64_t>(rate->Get().GetBitRate());
        return Literal(bits ? InWholeUnits(bits, {"bps", "kbps", "Mbps", "Gbps"}) : "0bps");
    }
    if (dynamic_cast<const PointerValue*>(value) || dynamic_cast<const AddressValue*>(value))
    {
        return "none";
    }
    return Literal(value->SerializeToString(attribute.checker));
}

std::string
FormatType(const AttributeChecker& checker)
{
    if (const auto* pointer = dynamic_cast<const PointerChecker*>(&checker))
    {
        return "Ptr<" + WithoutNamespace(pointer->GetPointeeTypeId().GetName()) + ">";
    }
    return std::regex_replace(checker.GetValueTypeName(), std::regex("ns3::|Value$"), "");
}

/// Prints each row of a name, a summary and a help text as an entry of a definition list.
void
PrintEntries(const std::string& title, const std::vector<Row>& rows)
{
    if (!rows.empty())
    {
        std::cout << "\n.. rubric:: " << title << '\n';
    }
    for (const Row& row : rows)
    {
        std::cout << "\n**" << row[0] << "** (" << row[1] << ")\n   " << Escape(row[2]) << '\n';
    }
}

void
PrintType(TypeId type)
{
    const std::string name = WithoutNamespace(type.GetName());
    std::cout << '\n' << name << '\n' << std::string(name.size(), '-') << "\n\n";
    std::cout << "Parent: " << Literal(type.GetParent().GetName()) << '\n';

    std::vector<Row> attributes;
    for (size_t i = 0; i < type.GetAttributeN(); ++i)
    {
        const auto attribute = type.GetAttribute(i);
        attributes.push_back(
            {attribute.name,
             FormatType(*attribute.checker) + ", default " + FormatDefault(attribute),
             attribute.help});
    }
    PrintEntries("Attributes", attributes);

    std::vector<Row> sources;
    for (size_t i = 0; i < type.GetTraceSourceN(); ++i)
    {
        const auto source = type.GetTraceSource(i);
        sources.push_back({source.name, Literal(WithoutNamespace(source.callback)), source.help});
    }
    PrintEntries("Trace sources", sources);
}

} // namespace

int
main()
{
    // Types register in an order that depends on the linker.
    std::map<std::string, TypeId> types;
    for (uint16_t i = 0; i < TypeId::GetRegisteredN(); ++i)
    {
        const TypeId type = TypeId::GetRegistered(i);
        if (type.GetGroupName() == "LlmServing" && !type.MustHideFromDocumentation())
        {
            types.emplace(type.GetName(), type);
        }
    }
    std::cout << INTRODUCTION;
    for (const auto& [name, type] : types)
    {
        PrintType(type);
    }
    return types.empty() ? 1 : 0;
}
