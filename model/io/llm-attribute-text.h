// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ATTRIBUTE_TEXT_H
#define LLM_ATTRIBUTE_TEXT_H

#include "ns3/attribute.h"

#include <string>
#include <vector>

namespace ns3::llm
{

/// A value for an attribute, read from text.
struct ParsedValue
{
    Ptr<const AttributeValue> value;
    std::string text; ///< The same for equal values, however they were spelt
};

/// Reads the whole text as a value that the checker accepts, or throws an LlmError that begins with
/// `what`. A pointer's value makes a new object for each owner. No simulation object is created.
ParsedValue ParseAttribute(const std::string& text,
                           const Ptr<const AttributeChecker>& checker,
                           const std::string& what);

/// Whether the checker's values are of this type.
template <typename Value>
bool
Holds(const Ptr<const AttributeChecker>& checker)
{
    return DynamicCast<Value>(checker->Create()) != nullptr;
}

/// Whether no object has taken this value from ParseAttribute. False if its type cannot tell.
bool IsUnused(const AttributeValue& value);

/// Splits at the separators that are not between square brackets, and trims the parts.
std::vector<std::string> SplitOutsideBrackets(const std::string& text, char separator);

} // namespace ns3::llm

#endif // LLM_ATTRIBUTE_TEXT_H
