// SPDX-License-Identifier: GPL-2.0-only

#include "llm-attribute-text.h"

#include "../../helper/experiment/run/llm-process-pool.h"
#include "llm-csv-row.h"
#include "llm-text.h"

#include "ns3/boolean.h"
#include "ns3/data-rate.h"
#include "ns3/double.h"
#include "ns3/integer.h"
#include "ns3/llm-error.h"
#include "ns3/object-factory.h"
#include "ns3/pointer.h"
#include "ns3/queue-size.h"
#include "ns3/string.h"
#include "ns3/uinteger.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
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

/// What "ns3::Type[A=1|B=2]" says.
struct Recipe
{
    TypeId type;
    std::map<std::string, ParsedValue> attributes;

    ObjectFactory MakeFactory() const
    {
        ObjectFactory factory;
        factory.SetTypeId(type);
        for (const auto& [name, parsed] : attributes)
        {
            factory.Set(name, *parsed.value);
        }
        return factory;
    }

    std::string GetText() const
    {
        std::string list;
        for (const auto& [name, parsed] : attributes)
        {
            list += (list.empty() ? "[" : "|") + name + "=" + parsed.text;
        }
        return type.GetName() + list + (list.empty() ? "" : "]");
    }
};

class NewObjectValue : public PointerValue, public UseMark
{
  public:
    explicit NewObjectValue(Recipe recipe)
        : m_recipe(std::move(recipe))
    {
    }

    Ptr<AttributeValue> Copy() const override
    {
        used = true;
        return Create<PointerValue>(m_recipe.MakeFactory().Create());
    }

    std::string SerializeToString(Checker) const override
    {
        return m_recipe.GetText();
    }

  private:
    Recipe m_recipe;
};

[[noreturn]] void
Refuse(const std::string& text, const std::string& what, const std::string& expected)
{
    throw LlmError(what + ": '" + text + "' is not " + expected);
}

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
        Refuse(text, what, "true or false");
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
        Refuse(text, what, "a whole number " + DescribeRange(checker));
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
        Refuse(text, what, "a whole queue size with a unit, such as 100p or 64KiB");
    }
    return Watch<QueueSizeValue>(size, QueueSizeValue(size).SerializeToString(checker));
}

TypeId
ParseTypeName(const std::string& name, const std::string& what)
{
    TypeId type;
    if (!TypeId::LookupByNameFailSafe(name, &type))
    {
        Refuse(name, what, "a type that this program knows");
    }
    return type;
}

// NOLINTBEGIN(misc-no-recursion): an object's attribute may be an object

Recipe
ParseRecipe(const std::string& text, const std::string& what)
{
    const auto open = std::min(text.find('['), text.size());
    Recipe recipe{ParseTypeName(text.substr(0, open), what), {}};
    if (!recipe.type.HasConstructor() || (open < text.size() && text.back() != ']'))
    {
        Refuse(text, what, "an object that can be made, such as ns3::Type[A=1|B=2]");
    }
    const auto list = open < text.size() ? text.substr(open + 1, text.size() - open - 2) : "";
    for (const auto& item : SplitOutsideBrackets(list, '|'))
    {
        const auto equals = item.find('=');
        const auto name = item.substr(0, equals);
        TypeId::AttributeInformation attribute;
        if (equals == std::string::npos || !recipe.type.LookupAttributeByName(name, &attribute) ||
            recipe.attributes.count(name) > 0)
        {
            Refuse(item, what, "an attribute of " + recipe.type.GetName() + ", given once");
        }
        recipe.attributes[name] =
            ParseAttribute(item.substr(equals + 1), attribute.checker, what + ": " + name);
    }
    return recipe;
}

ParsedValue
ParseObject(const std::string& text, const PointerChecker& checker, const std::string& what)
{
    const auto recipe = ParseRecipe(text, what);
    const auto base = checker.GetPointeeTypeId();
    if (recipe.type != base && !recipe.type.IsChildOf(base))
    {
        Refuse(text, what, "a kind of " + base.GetName());
    }
    return {Create<NewObjectValue>(recipe), recipe.GetText()};
}

/// For enumerations, addresses and the rest, whose own readers may abort.
ParsedValue
ParseOtherType(const std::string& text, const Checker& checker, const std::string& what)
{
    const auto value = checker->Create();
    const auto information = checker->GetUnderlyingTypeInformation();
    if (checker->GetValueTypeName().find("EnumValue") != std::string::npos)
    {
        const auto choices = Split(information, '|');
        if (std::find(choices.begin(), choices.end(), text) == choices.end())
        {
            Refuse(text, what, "one of " + information);
        }
    }
    const auto read = [&] { return value->DeserializeFromString(text, checker); };
    if (!SucceedsInChild(read) || !read())
    {
        Refuse(text, what, "a valid " + checker->GetValueTypeName());
    }
    return {value, text};
}

ParsedValue
ParseByType(const std::string& whole, const Checker& checker, const std::string& what)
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
        const bool infinite = text == "inf" || text == "infinity";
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
        const auto recipe = ParseRecipe(text, what);
        return Watch<ObjectFactoryValue>(recipe.MakeFactory(), recipe.GetText());
    }
    if (const auto* pointer = dynamic_cast<const PointerChecker*>(PeekPointer(checker)))
    {
        return ParseObject(text, *pointer, what);
    }
    return ParseOtherType(text, checker, what);
}

} // namespace

ParsedValue
ParseAttribute(const std::string& text, const Checker& checker, const std::string& what)
{
    auto parsed = ParseByType(text, checker, what);
    bool valid = false;
    try
    {
        valid = checker->Check(*parsed.value);
    }
    catch (const LlmError& error)
    {
        // The module's own checkers name the attribute, which may not be what the user typed.
        const std::string message = error.what();
        const auto value = message.find(": '");
        throw LlmError(what +
                       (value == std::string::npos ? ": " + message : message.substr(value)));
    }
    if (!valid)
    {
        Refuse(text, what, "a value " + DescribeRange(checker));
    }
    return parsed;
}

// NOLINTEND(misc-no-recursion)

bool
IsUnused(const AttributeValue& value)
{
    const auto* mark = dynamic_cast<const UseMark*>(&value);
    return mark != nullptr && !mark->used;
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
