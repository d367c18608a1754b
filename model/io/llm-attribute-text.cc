// SPDX-License-Identifier: GPL-2.0-only

#include "llm-attribute-text.h"

#include "llm-csv-row.h"
#include "llm-text.h"

#include "ns3/boolean.h"
#include "ns3/data-rate.h"
#include "ns3/double.h"
#include "ns3/integer.h"
#include "ns3/object-factory.h"
#include "ns3/pointer.h"
#include "ns3/queue-size.h"
#include "ns3/random-variable-stream.h"
#include "ns3/string.h"
#include "ns3/uinteger.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <limits>
#include <optional>
#include <sstream>

namespace ns3::llm
{

namespace
{

using Checker = Ptr<const AttributeChecker>;

/// ns-3 copies a default each time that it gives it to an object, which shows that it was used.
struct UseMark
{
    mutable bool used{false};
};

template <typename Value>
class Watched : public Value, public UseMark
{
  public:
    using Value::Value;

    Ptr<AttributeValue> Copy() const override
    {
        used = true;
        return Value::Copy();
    }
};

ObjectFactory
MakeFactory(const ObjectSpec& spec)
{
    ObjectFactory factory(spec.type.GetName());
    for (const auto& [name, parsed] : spec.attributes)
    {
        factory.Set(name, *parsed.value);
    }
    return factory;
}

/// A pointer's value that gives each owner an object of its own.
class NewObjectValue : public PointerValue, public UseMark
{
  public:
    explicit NewObjectValue(ObjectSpec spec)
        : m_spec(std::move(spec))
    {
    }

    Ptr<AttributeValue> Copy() const override
    {
        used = true;
        return Create<PointerValue>(MakeFactory(m_spec).Create());
    }

    std::string SerializeToString(Checker) const override
    {
        return m_spec.GetText();
    }

  private:
    ObjectSpec m_spec;
};

template <typename Value, typename T>
ParsedValue
Watch(const T& value, std::string text)
{
    return {Create<Watched<Value>>(value), std::move(text)};
}

ParsedValue
ParseBoolean(const std::string& text, const std::string& what)
{
    const bool value = text == "true" || text == "1" || text == "t";
    if (!value && text != "false" && text != "0" && text != "f")
    {
        throw ValueError(text, what, "true or false");
    }
    return Watch<BooleanValue>(value, value ? "true" : "false");
}

/// Puts a checker's "uint32_t 1:256" into words.
std::string
DescribeRange(const Checker& checker)
{
    const auto information = checker->GetUnderlyingTypeInformation();
    const auto ends = Split(information.substr(information.find(' ') + 1), ':');
    return ends.size() == 2 ? "from " + ends[0] + " to " + ends[1] : "of type " + information;
}

/// Counts and times have no infinity. If the checker is that of a limit, this is the value that
/// lifts it.
std::optional<std::string>
SpellNoLimit(const Checker& checker)
{
    const auto isAmong =
        [&checker](std::initializer_list<std::pair<const char*, const char*>> all) {
            return std::any_of(all.begin(), all.end(), [&checker](const auto& name) {
                TypeId type;
                TypeId::AttributeInformation attribute;
                return TypeId::LookupByNameFailSafe(name.first, &type) &&
                       type.LookupAttributeByName(name.second, &attribute) &&
                       attribute.checker == checker;
            });
        };
    if (isAmong({{"ns3::LlmClient", "Timeout"}, {"ns3::LlmTraceWorkload", "WindowEnd"}}))
    {
        return "0";
    }
    if (isAmong({{"ns3::LlmKvCache", "Capacity"},
                 {"ns3::LlmPacedWorkload", "MaxOutputTokens"},
                 {"ns3::LlmEngine", "MaxBatch"},
                 {"ns3::LlmEngine", "MaxQueue"},
                 {"ns3::LlmEngine", "ContextLength"},
                 {"ns3::LlmScheduler", "TokenBudget"},
                 {"ns3::LlmScheduler", "PrefillChunk"}}))
    {
        return Split(checker->GetUnderlyingTypeInformation(), ':').back();
    }
    return std::nullopt;
}

ParsedValue
ParseWholeNumber(const std::string& text,
                 const Checker& checker,
                 bool isSigned,
                 const std::string& what)
{
    try
    {
        if (!isSigned)
        {
            const auto count = ParseCount(text, what);
            return Watch<UintegerValue>(count, std::to_string(count));
        }
        const bool negative = text.rfind('-', 0) == 0;
        const auto size = static_cast<int64_t>(
            ParseCount(text.substr(negative ? 1 : 0), what, std::numeric_limits<int64_t>::max()));
        const auto number = negative ? -size : size;
        return Watch<IntegerValue>(number, std::to_string(number));
    }
    catch (const LlmError&)
    {
        throw ValueError(text, what, "a whole number " + DescribeRange(checker));
    }
}

ParsedValue
ParseQueueSize(const std::string& text, const Checker& checker, const std::string& what)
{
    QueueSize size;
    std::istringstream stream(text);
    // ns-3 takes "1.5p" as 1 and lets large sizes wrap round.
    const auto unitStart = std::min(text.find_first_not_of("0123456789"), text.size());
    QueueSize unit;
    std::istringstream one("1" + text.substr(unitStart));
    if (text.find_first_of(". ") != std::string::npos || unitStart == 0 || !(one >> unit) ||
        !(stream >> size) ||
        size.GetValue() != ParseNumber(text.substr(0, unitStart), what) * unit.GetValue())
    {
        throw ValueError(text, what, "a whole queue size with a unit, such as 100p or 64KiB");
    }
    return Watch<QueueSizeValue>(size, QueueSizeValue(size).SerializeToString(checker));
}

TypeId
ParseTypeName(const std::string& name, const std::string& what)
{
    TypeId type;
    if (!TypeId::LookupByNameFailSafe(name, &type))
    {
        throw ValueError(name, what, "a type that this program knows");
    }
    return type;
}

TypeId::AttributeInformation
FindAttributeInAnyCase(TypeId type, const std::string& name, const std::string& messageStart)
{
    std::string names;
    for (; type.HasParent(); type = type.GetParent())
    {
        for (std::size_t i = 0; i < type.GetAttributeN(); ++i)
        {
            if (boost::iequals(type.GetAttribute(i).name, name))
            {
                return type.GetAttribute(i);
            }
            names += (names.empty() ? "" : ", ") + type.GetAttribute(i).name;
        }
    }
    throw LlmError(messageStart + "there is no attribute '" + name + "'; the attributes are " +
                   names);
}

// NOLINTBEGIN(misc-no-recursion): an object's attribute may be an object

ParsedValue
ParseObject(const std::string& text, TypeId base, const std::string& what, AbortGuard guard)
{
    const bool constant =
        base == RandomVariableStream::GetTypeId() && text.find_first_of("-.0123456789") == 0;
    const auto spec =
        ObjectSpec::Parse(constant ? "ns3::ConstantRandomVariable[Constant=" + text + "]" : text,
                          what,
                          guard);
    if (spec.type != base && !spec.type.IsChildOf(base))
    {
        throw ValueError(text, what, "a kind of " + base.GetName());
    }
    return {Create<NewObjectValue>(spec), spec.GetText()};
}

/// For enumerations, addresses and the rest, which only ns-3 can read.
ParsedValue
ParseOtherType(const std::string& text,
               const Checker& checker,
               const std::string& what,
               AbortGuard guard)
{
    const auto value = checker->Create();
    const auto information = checker->GetUnderlyingTypeInformation();
    const bool isEnum = checker->GetValueTypeName().find("EnumValue") != std::string::npos;
    const auto choices = Split(information, '|');
    if (isEnum && std::find(choices.begin(), choices.end(), text) == choices.end())
    {
        throw ValueError(text, what, "one of " + information);
    }
    const auto read = [&] { return value->DeserializeFromString(text, checker); };
    if (!(isEnum || (guard != nullptr && guard(read))) || !read())
    {
        throw ValueError(text, what, "a valid " + checker->GetValueTypeName());
    }
    return {value, text};
}

ParsedValue
ParseByType(const std::string& whole,
            const Checker& checker,
            const std::string& what,
            AbortGuard guard)
{
    const std::string text(Trim(whole));
    if (Holds<StringValue>(checker))
    {
        return Watch<StringValue>(whole, whole);
    }
    if (Holds<BooleanValue>(checker))
    {
        return ParseBoolean(text, what);
    }
    if (Holds<UintegerValue>(checker) || Holds<IntegerValue>(checker))
    {
        return ParseWholeNumber(text, checker, Holds<IntegerValue>(checker), what);
    }
    if (Holds<DoubleValue>(checker))
    {
        const bool infinite = IsInfinity(text);
        const double number = infinite ? HUGE_VAL : ParseNumber(text, what);
        return Watch<DoubleValue>(number, infinite ? "inf" : FormatNumber(number));
    }
    if (Holds<TimeValue>(checker))
    {
        const auto time = ParseTime(text, what);
        return Watch<TimeValue>(time, std::to_string(time.GetNanoSeconds()) + "ns");
    }
    if (Holds<DataRateValue>(checker))
    {
        // ns-3 writes a rate that is not set as 0bps.
        const auto rate = text == "0bps" ? DataRate(0) : ParseRate(text, what);
        return Watch<DataRateValue>(rate, std::to_string(rate.GetBitRate()) + "bps");
    }
    if (Holds<QueueSizeValue>(checker))
    {
        return ParseQueueSize(text, checker, what);
    }
    if (Holds<TypeIdValue>(checker))
    {
        return Watch<TypeIdValue>(ParseTypeName(text, what), text);
    }
    if (Holds<ObjectFactoryValue>(checker))
    {
        const auto spec = ObjectSpec::Parse(text, what, guard);
        return Watch<ObjectFactoryValue>(MakeFactory(spec), spec.GetText());
    }
    if (const auto* pointer = dynamic_cast<const PointerChecker*>(PeekPointer(checker)))
    {
        return ParseObject(text, pointer->GetPointeeTypeId(), what, guard);
    }
    return ParseOtherType(text, checker, what, guard);
}

} // namespace

ParsedValue
ParseAttribute(const std::string& text,
               const Checker& checker,
               const std::string& what,
               AbortGuard guard)
{
    const auto noLimit = IsInfinity(text) ? SpellNoLimit(checker) : std::nullopt;
    auto parsed = ParseByType(noLimit.value_or(text), checker, what, guard);
    bool valid = false;
    try
    {
        valid = checker->Check(*parsed.value);
    }
    catch (const ValueError& error)
    {
        // The module's own checkers name the attribute, which may not be what the user typed.
        throw LlmError(what + ": " + error.problem);
    }
    if (!valid)
    {
        throw ValueError(text, what, "a value " + DescribeRange(checker));
    }
    return parsed;
}

ObjectSpec
ObjectSpec::Parse(const std::string& text, const std::string& what, AbortGuard guard)
{
    const auto open = std::min(text.find('['), text.size());
    ObjectSpec spec{ParseTypeName(std::string(Trim(text.substr(0, open))), what), {}};
    if (!spec.type.HasConstructor() || (open < text.size() && text.back() != ']'))
    {
        throw ValueError(text, what, "an object that can be made, such as ns3::Type[A=1|B=2]");
    }
    const auto list = open < text.size() ? text.substr(open + 1, text.size() - open - 2) : "";
    for (const auto& item : SplitOutsideBrackets(list, '|'))
    {
        const auto equals = item.find('=');
        const auto attribute = FindAttributeInAnyCase(spec.type,
                                                      std::string(Trim(item.substr(0, equals))),
                                                      what + ": ");
        if (equals == std::string::npos || spec.attributes.count(attribute.name) > 0)
        {
            throw ValueError(item,
                             what,
                             "an attribute with a value, given once, as in [Min=1|Max=9]");
        }
        spec.attributes[attribute.name] = ParseAttribute(item.substr(equals + 1),
                                                         attribute.checker,
                                                         what + ": " + attribute.name,
                                                         guard);
    }
    return spec;
}

// NOLINTEND(misc-no-recursion)

std::string
ObjectSpec::GetText() const
{
    std::string list;
    for (const auto& [name, parsed] : attributes)
    {
        list += (list.empty() ? "[" : "|") + name + "=" + parsed.text;
    }
    return type.GetName() + list + (list.empty() ? "" : "]");
}

void
SetFromText(ObjectBase& object, const std::string& name, const std::string& text)
{
    const auto attribute = FindAttributeInAnyCase(object.GetInstanceTypeId(), name, "");
    object.SetAttribute(attribute.name, *ParseAttribute(text, attribute.checker, name).value);
}

bool
IsUnused(const AttributeValue& value)
{
    const auto* mark = dynamic_cast<const UseMark*>(&value);
    return mark != nullptr && !mark->used;
}

void
SetUsed(const AttributeValue& value, bool used)
{
    if (const auto* mark = dynamic_cast<const UseMark*>(&value))
    {
        mark->used = used;
    }
}

std::vector<std::string>
SplitOutsideBrackets(const std::string& text, char separator)
{
    std::vector<std::string> parts;
    std::ptrdiff_t depth = 0;
    for (const auto& piece : Split(text, separator))
    {
        if (depth > 0)
        {
            parts.back() += separator + piece;
        }
        else
        {
            parts.push_back(piece);
        }
        depth += std::count(piece.begin(), piece.end(), '[') -
                 std::count(piece.begin(), piece.end(), ']');
    }
    return parts;
}

} // namespace ns3::llm
