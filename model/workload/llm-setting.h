// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SETTING_H
#define LLM_SETTING_H

#include "llm-random-variable.h"

#include "ns3/attribute.h"
#include "ns3/boolean.h"
#include "ns3/double.h"
#include "ns3/integer.h"
#include "ns3/llm-error.h"
#include "ns3/nstime.h"
#include "ns3/object-base.h"
#include "ns3/string.h"
#include "ns3/uinteger.h"

#include <memory>
#include <string>
#include <type_traits>

// Attributes whose values live in a private struct, out of the installed headers.
namespace ns3::llm
{

/// Sets an attribute from text, strictly. The name's letter case does not matter.
void SetFromText(ObjectBase& object, const std::string& name, const std::string& text);

/// The attribute value that carries a T.
template <typename T>
using ValueOf = std::conditional_t<
    std::is_same_v<T, bool>,
    BooleanValue,
    std::conditional_t<std::is_same_v<T, Time>,
                       TimeValue,
                       std::conditional_t<std::is_same_v<T, std::string>,
                                          StringValue,
                                          std::conditional_t<std::is_floating_point_v<T>,
                                                             DoubleValue,
                                                             std::conditional_t<std::is_signed_v<T>,
                                                                                IntegerValue,
                                                                                UintegerValue>>>>>;

/// Reaches a field of the settings, and refuses to change them once they are `inUse`.
template <typename Owner, typename Settings, typename T>
class SettingAccessor : public AttributeAccessor
{
  public:
    SettingAccessor(std::unique_ptr<Settings> Owner::*holder, T Settings::*field)
        : m_holder(holder),
          m_field(field)
    {
    }

    bool Set(ObjectBase* object, const AttributeValue& value) const override
    {
        auto& settings = *(static_cast<Owner*>(object)->*m_holder);
        if (settings.inUse)
        {
            throw LlmError("set a workload's attributes before it is installed");
        }
        if constexpr (std::is_same_v<T, VariableSetting>)
        {
            return (settings.*m_field).Set(value);
        }
        else
        {
            const auto* typed = dynamic_cast<const ValueOf<T>*>(&value);
            return typed && typed->GetAccessor(settings.*m_field);
        }
    }

    bool Get(const ObjectBase* object, AttributeValue& value) const override
    {
        const auto& field = *(static_cast<const Owner*>(object)->*m_holder).*m_field;
        if constexpr (std::is_same_v<T, VariableSetting>)
        {
            return field.Get(value);
        }
        else
        {
            auto* typed = dynamic_cast<ValueOf<T>*>(&value);
            if (typed)
            {
                typed->Set(field);
            }
            return typed != nullptr;
        }
    }

    bool HasGetter() const override
    {
        return true;
    }

    bool HasSetter() const override
    {
        return true;
    }

  private:
    std::unique_ptr<Settings> Owner::*m_holder;
    T Settings::*m_field;
};

/// Makes the accessor of each field of one struct.
template <typename Owner, typename Settings>
class SettingAccessors
{
  public:
    explicit SettingAccessors(std::unique_ptr<Settings> Owner::*holder)
        : m_holder(holder)
    {
    }

    template <typename T>
    Ptr<const AttributeAccessor> operator()(T Settings::*field) const
    {
        return Create<SettingAccessor<Owner, Settings, T>>(m_holder, field);
    }

  private:
    std::unique_ptr<Settings> Owner::*m_holder;
};

} // namespace ns3::llm

#endif // LLM_SETTING_H
