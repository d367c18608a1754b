// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SECONDS_ATTRIBUTE_H
#define LLM_SECONDS_ATTRIBUTE_H

#include "ns3/attribute.h"
#include "ns3/object-base.h"

#include <optional>
#include <string>

// Attributes for times finer than the simulator's clock. They take a TimeValue, or text such as
// "0.16ns", which is not rounded. Empty text means "not set".
namespace ns3::llm
{

/// A checker that throws LlmError, beginning with `name`, on bad text or a negative time.
Ptr<const AttributeChecker> MakeSecondsChecker(const std::string& name);

/// The seconds in a value that the checker has passed.
std::optional<double> ReadSeconds(const AttributeValue& value);

/// Stores seconds in a StringValue or a TimeValue; false for any other value.
bool WriteSeconds(std::optional<double> seconds, AttributeValue& value);

/// An accessor for a member that holds seconds.
template <typename T>
Ptr<const AttributeAccessor>
MakeSecondsAccessor(std::optional<double> T::*member)
{
    class Accessor : public AttributeAccessor
    {
      public:
        explicit Accessor(std::optional<double> T::*member)
            : m_member(member)
        {
        }

        bool Set(ObjectBase* object, const AttributeValue& value) const override
        {
            dynamic_cast<T&>(*object).*m_member = ReadSeconds(value);
            return true;
        }

        bool Get(const ObjectBase* object, AttributeValue& value) const override
        {
            return WriteSeconds(dynamic_cast<const T&>(*object).*m_member, value);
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
        std::optional<double> T::*m_member;
    };

    return Create<Accessor>(member);
}

} // namespace ns3::llm

#endif // LLM_SECONDS_ATTRIBUTE_H
