// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CUSTOM_ATTRIBUTE_H
#define LLM_CUSTOM_ATTRIBUTE_H

#include "ns3/string.h"

#include <functional>
#include <string>
#include <utility>

// An accessor and a checker made of functions, for attributes that take values of several types.
namespace ns3::llm
{

/// `set(Owner&, value)` and `get(const Owner&, value)` return false for a value of the wrong type.
template <typename Owner, typename Setter, typename Getter>
Ptr<const AttributeAccessor>
MakeCustomAccessor(Setter set, Getter get)
{
    struct Accessor : AttributeAccessor
    {
        Accessor(Setter set, Getter get)
            : setter(set),
              getter(get)
        {
        }

        bool Set(ObjectBase* object, const AttributeValue& value) const override
        {
            return setter(dynamic_cast<Owner&>(*object), value);
        }

        bool Get(const ObjectBase* object, AttributeValue& value) const override
        {
            return getter(dynamic_cast<const Owner&>(*object), value);
        }

        bool HasGetter() const override
        {
            return true;
        }

        bool HasSetter() const override
        {
            return true;
        }

        Setter setter;
        Getter getter;
    };

    return Create<Accessor>(set, get);
}

/// Checks an attribute that is stored as text and takes whatever values `accepts` does.
class TextChecker : public AttributeChecker
{
  public:
    TextChecker(std::string description, std::function<bool(const AttributeValue&)> accepts)
        : m_description(std::move(description)),
          m_accepts(std::move(accepts))
    {
    }

    bool Check(const AttributeValue& value) const override
    {
        return m_accepts(value);
    }

    std::string GetValueTypeName() const override
    {
        return "ns3::StringValue";
    }

    bool HasUnderlyingTypeInformation() const override
    {
        return true;
    }

    std::string GetUnderlyingTypeInformation() const override
    {
        return m_description;
    }

    Ptr<AttributeValue> Create() const override
    {
        return ns3::Create<StringValue>();
    }

    bool Copy(const AttributeValue& source, AttributeValue& destination) const override
    {
        return MakeStringChecker()->Copy(source, destination);
    }

  private:
    std::string m_description;
    std::function<bool(const AttributeValue&)> m_accepts;
};

} // namespace ns3::llm

#endif // LLM_CUSTOM_ATTRIBUTE_H
