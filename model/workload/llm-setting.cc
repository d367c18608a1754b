// SPDX-License-Identifier: GPL-2.0-only

#include "llm-setting.h"

#include "../io/llm-text.h"

#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

namespace ns3::llm
{

namespace
{

Ptr<AttributeValue>
ParseValue(const AttributeChecker& checker, const std::string& text, const std::string& what)
{
    const auto blank = checker.Create();
    if (DynamicCast<DoubleValue>(blank))
    {
        return Create<DoubleValue>(ParseNumber(text, what));
    }
    if (DynamicCast<UintegerValue>(blank))
    {
        return Create<UintegerValue>(ParseCount(text, what));
    }
    if (DynamicCast<TimeValue>(blank))
    {
        return Create<TimeValue>(ParseTime(text, what));
    }
    if (DynamicCast<IntegerValue>(blank))
    {
        const double number = ParseNumber(text, what);
        const bool whole = std::abs(number) <= 0x1p53 && number == std::floor(number);
        return whole ? Create<IntegerValue>(static_cast<int64_t>(number)) : nullptr;
    }
    if (DynamicCast<BooleanValue>(blank))
    {
        const bool yes = text == "true" || text == "1";
        return yes || text == "false" || text == "0" ? Create<BooleanValue>(yes) : nullptr;
    }
    return DynamicCast<StringValue>(blank) ? Create<StringValue>(text) : nullptr;
}

} // namespace

void
SetFromText(ObjectBase& object, const std::string& name, const std::string& text)
{
    std::string names;
    for (auto type = object.GetInstanceTypeId(); type.HasParent(); type = type.GetParent())
    {
        for (std::size_t i = 0; i < type.GetAttributeN(); ++i)
        {
            const auto attribute = type.GetAttribute(i);
            if (boost::iequals(attribute.name, name))
            {
                const auto value = ParseValue(*attribute.checker, text, name);
                if (!value || !object.SetAttributeFailSafe(attribute.name, *value))
                {
                    throw LlmError(name + " cannot be '" + text + "'");
                }
                return;
            }
            names += (names.empty() ? "" : ", ") + attribute.name;
        }
    }
    throw LlmError("there is no attribute '" + name + "'; the attributes are " + names);
}

} // namespace ns3::llm
