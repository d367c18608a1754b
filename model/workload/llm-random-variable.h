// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_RANDOM_VARIABLE_H
#define LLM_RANDOM_VARIABLE_H

#include "ns3/attribute.h"
#include "ns3/ptr.h"
#include "ns3/random-variable-stream.h"

#include <cstdint>
#include <string>

namespace ns3::llm
{

/// Makes "ns3::Type[A=1|B=2]". Unlike ns-3, it refuses an unknown type or attribute, a bad number,
/// and parameters with which a draw would never return. The LlmError begins with `what`.
Ptr<RandomVariableStream> ParseRandomVariable(const std::string& text, const std::string& what);

/// The value of an attribute that is a constant or a random variable.
struct VariableSetting
{
    std::string text;                 //!< Empty if not set
    Ptr<RandomVariableStream> object; //!< If it was given as a pointer

    bool IsSet() const
    {
        return !text.empty();
    }
};

/// Takes text, a number, a time or a pointer to a random variable; false for any other value.
bool SetField(VariableSetting& field, const AttributeValue& value);

/// Gives the text to a StringValue; false for any other value.
bool GetField(const VariableSetting& field, AttributeValue& value);

/// Accepts text, numbers, times and pointers to random variables.
Ptr<const AttributeChecker> MakeVariableChecker();

/// Draws counts or times from a VariableSetting.
class Variable
{
  public:
    /// A whole number from 1 to `max`.
    static Variable ForCount(const VariableSetting& setting, const std::string& what, uint32_t max);

    /// A time; 0 if the setting is empty.
    static Variable ForTime(const VariableSetting& setting, const std::string& what);

    /// Rounded to nearest and at least 1. Cut to `clip` unless that is 0.
    uint32_t DrawCount(uint32_t clip = 0) const;

    /// In whole nanoseconds, and at least 0.
    double DrawNanoseconds() const;

    /// Null for a constant.
    const Ptr<RandomVariableStream>& GetRandom() const
    {
        return m_random;
    }

  private:
    Variable(const VariableSetting& setting, const std::string& what);

    [[noreturn]] void RefuseDraw(double value, const std::string& limit) const;

    std::string m_what;
    Ptr<RandomVariableStream> m_random;
    double m_constant{0};
    uint32_t m_max{0};
    mutable bool m_warnedOfNegative{false};
};

} // namespace ns3::llm

#endif // LLM_RANDOM_VARIABLE_H
