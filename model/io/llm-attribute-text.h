// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ATTRIBUTE_TEXT_H
#define LLM_ATTRIBUTE_TEXT_H

#include "ns3/attribute.h"
#include "ns3/object.h"

#include <functional>
#include <map>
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

/// Says whether a call returns true, and survives a call that aborts. ns-3's readers of addresses
/// and other rare types abort on bad text.
using AbortGuard = bool (*)(const std::function<bool()>& call);

/// Reads the whole text as a value that the checker accepts, or throws an LlmError that begins with
/// `what`. A pointer's value makes a new object for each owner. No simulation object is created.
/// Without a guard, it refuses the types that need one.
ParsedValue ParseAttribute(const std::string& text,
                           const Ptr<const AttributeChecker>& checker,
                           const std::string& what,
                           AbortGuard guard = nullptr);

/// Sets an attribute with ParseAttribute. The name's letter case does not matter.
void SetFromText(ObjectBase& object, const std::string& name, const std::string& text);

/// What "ns3::Type[A=1|B=2]" says.
struct ObjectSpec
{
    /// As ParseAttribute. The letter case of the attributes' names does not matter.
    static ObjectSpec Parse(const std::string& text,
                            const std::string& what,
                            AbortGuard guard = nullptr);

    std::string GetText() const;

    TypeId type;
    std::map<std::string, ParsedValue> attributes;
};

/// Whether the checker's values are of this type.
template <typename Value>
bool
Holds(const Ptr<const AttributeChecker>& checker)
{
    return DynamicCast<Value>(checker->Create()) != nullptr;
}

/// Whether no object has taken this value from ParseAttribute. False if its type cannot tell.
bool IsUnused(const AttributeValue& value);

/// Overrules what IsUnused has seen so far.
void SetUsed(const AttributeValue& value, bool used);

/// Splits at the separators that are not between square brackets, and trims the parts.
std::vector<std::string> SplitOutsideBrackets(const std::string& text, char separator);

} // namespace ns3::llm

#endif // LLM_ATTRIBUTE_TEXT_H
