// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SECONDS_ATTRIBUTE_H
#define LLM_SECONDS_ATTRIBUTE_H

#include "../../io/llm-custom-attribute.h"

#include <optional>
#include <string>

// Attributes for times finer than the simulator's clock. They take a TimeValue, or text such as
// "0.16ns", which is not rounded. Empty text means "not set".
namespace ns3::llm
{

/// A checker that throws LlmError, beginning with `name`, on bad text or a negative time.
Ptr<const AttributeChecker> MakeSecondsChecker(const std::string& name);

/// The seconds in a TimeValue or a StringValue. An LlmError begins with `name`.
std::optional<double> ReadSeconds(const AttributeValue& value, const std::string& name = "a time");

/// Stores seconds in a StringValue or a TimeValue; false for any other value.
bool WriteSeconds(std::optional<double> seconds, AttributeValue& value);

/// An accessor for a member that holds seconds.
template <typename T>
Ptr<const AttributeAccessor>
MakeSecondsAccessor(std::optional<double> T::*member)
{
    return MakeCustomAccessor<T>(
        [member](T& owner, const AttributeValue& value) {
            owner.*member = ReadSeconds(value);
            return true;
        },
        [member](const T& owner, AttributeValue& value) {
            return WriteSeconds(owner.*member, value);
        });
}

} // namespace ns3::llm

#endif // LLM_SECONDS_ATTRIBUTE_H
