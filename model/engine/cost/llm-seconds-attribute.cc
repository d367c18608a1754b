// SPDX-License-Identifier: GPL-2.0-only

#include "llm-seconds-attribute.h"

#include "../../io/llm-text.h"

#include "ns3/llm-error.h"
#include "ns3/nstime.h"
#include "ns3/string.h"

#include <array>
#include <charconv>

namespace ns3::llm
{

std::optional<double>
ReadSeconds(const AttributeValue& value, const std::string& name)
{
    if (const auto* time = dynamic_cast<const TimeValue*>(&value))
    {
        if (time->Get().IsStrictlyNegative())
        {
            throw LlmError(name + " must not be negative");
        }
        return time->Get().GetDouble() / Seconds(1).GetDouble();
    }
    const auto text = dynamic_cast<const StringValue&>(value).Get();
    return text.empty() ? std::nullopt : std::optional(ParseSeconds(text, name));
}

Ptr<const AttributeChecker>
MakeSecondsChecker(const std::string& name)
{
    return Create<TextChecker>("Time, not rounded", [name](const AttributeValue& value) {
        if (!dynamic_cast<const TimeValue*>(&value) && !dynamic_cast<const StringValue*>(&value))
        {
            return false;
        }
        // This throws, where returning false would make ns-3 abort without naming the cause.
        ReadSeconds(value, name);
        return true;
    });
}

bool
WriteSeconds(std::optional<double> seconds, AttributeValue& value)
{
    if (auto* time = dynamic_cast<TimeValue*>(&value))
    {
        time->Set(Seconds(seconds.value_or(0)));
        return true;
    }
    auto* text = dynamic_cast<StringValue*>(&value);
    if (text)
    {
        std::array<char, 32> digits{};
        std::to_chars(digits.data(), digits.data() + digits.size() - 1, seconds.value_or(0));
        text->Set(seconds ? std::string(digits.data()) + "s" : "");
    }
    return text != nullptr;
}

} // namespace ns3::llm
