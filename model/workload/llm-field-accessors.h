// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FIELD_ACCESSORS_H
#define LLM_FIELD_ACCESSORS_H

#include "../io/llm-custom-attribute.h"
#include "llm-random-variable.h"

#include "ns3/boolean.h"
#include "ns3/double.h"
#include "ns3/integer.h"
#include "ns3/llm-error.h"
#include "ns3/nstime.h"
#include "ns3/uinteger.h"

#include <memory>
#include <string>
#include <type_traits>

namespace ns3::llm
{

/// The attribute value that carries a field of type T.
template <typename T>
struct ValueOf
{
    using Type = std::conditional_t<std::is_signed_v<T>, IntegerValue, UintegerValue>;
};

// clang-format off
template <> struct ValueOf<bool> { using Type = BooleanValue; };
template <> struct ValueOf<double> { using Type = DoubleValue; };
template <> struct ValueOf<Time> { using Type = TimeValue; };
template <> struct ValueOf<std::string> { using Type = StringValue; };

// clang-format on

/// Stores an attribute's value in a field; false if its type differs. VariableSetting overloads it.
template <typename T>
bool
SetField(T& field, const AttributeValue& value)
{
    const auto* typed = dynamic_cast<const typename ValueOf<T>::Type*>(&value);
    return typed && typed->GetAccessor(field);
}

/// The reverse of SetField.
template <typename T>
bool
GetField(const T& field, AttributeValue& value)
{
    auto* typed = dynamic_cast<typename ValueOf<T>::Type*>(&value);
    if (typed)
    {
        typed->Set(field);
    }
    return typed != nullptr;
}

/// Returns a function that makes the attribute accessor for a field of Settings, a struct that the
/// owner keeps out of its installed header. Once the struct is `inUse`, a change is refused.
template <typename Owner, typename Settings>
auto
MakeFieldAccessors(std::unique_ptr<Settings> Owner::*holder)
{
    return [holder](auto field) {
        return MakeCustomAccessor<Owner>(
            [holder, field](Owner& owner, const AttributeValue& value) {
                auto& settings = *(owner.*holder);
                if (settings.inUse)
                {
                    throw LlmError("set a workload's attributes before it is installed");
                }
                return SetField(settings.*field, value);
            },
            [holder, field](const Owner& owner, AttributeValue& value) {
                return GetField(*(owner.*holder).*field, value);
            });
    };
}

} // namespace ns3::llm

#endif // LLM_FIELD_ACCESSORS_H
