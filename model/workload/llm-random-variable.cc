// SPDX-License-Identifier: GPL-2.0-only

#include "llm-random-variable.h"

#include "../io/llm-attribute-text.h"
#include "../io/llm-text.h"
#include "llm-conversation.h"
#include "llm-field-accessors.h"

#include "ns3/llm-error.h"
#include "ns3/object-factory.h"
#include "ns3/pointer.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>

namespace ns3::llm
{

namespace
{

/// ns-3 draws again until a value is acceptable, so impossible parameters would hang it.
void
CheckParameters(const RandomVariableStream& variable, const std::string& what)
{
    const auto get = [&variable](const char* name) {
        DoubleValue number;
        IntegerValue whole;
        return variable.GetAttributeFailSafe(name, number)  ? number.Get()
               : variable.GetAttributeFailSafe(name, whole) ? static_cast<double>(whole.Get())
                                                            : 0;
    };
    const auto type = variable.GetInstanceTypeId().GetName();
    const auto require = [&](const std::string& name, bool holds, const std::string& rule) {
        if (type == "ns3::" + name + "RandomVariable" && !holds)
        {
            throw LlmError(what + ": " + type + " needs " + rule);
        }
    };
    // Nearly every draw must not be beyond the bound.
    constexpr double RARE = 1e-3;
    const double bound = get("Bound");
    const double mean = get("Mean");
    const double scale = get("Scale");
    const double shape = get("Shape");
    const bool positive = scale > 0 && shape > 0;
    require("Uniform", get("Min") <= get("Max"), "Min <= Max");
    require("Sequential", get("Min") < get("Max"), "Min < Max");
    // A random increment would draw from a stream that AssignStreams does not reach.
    PointerValue increment;
    require("Sequential",
            variable.GetAttributeFailSafe("Increment", increment) &&
                increment.Get<ConstantRandomVariable>(),
            "a constant Increment");
    require("Triangular",
            get("Min") < get("Max") && 3 * mean >= 2 * get("Min") + get("Max") &&
                3 * mean <= get("Min") + 2 * get("Max"),
            "a Mean in the middle third of Min to Max");
    require("Exponential",
            mean > 0 && (bound == 0 || bound > mean * RARE),
            "Mean > 0 and a Bound that draws can meet");
    require("Pareto",
            positive && (bound == 0 || 1 - std::pow(scale / bound, shape) > RARE),
            "Scale > 0, Shape > 0 and a Bound above Scale");
    require("Weibull",
            positive && (bound == 0 || (bound > 0 && std::pow(bound / scale, shape) > RARE)),
            "Scale > 0, Shape > 0 and a Bound that draws can meet");
    require("Normal",
            bound >= std::sqrt(get("Variance")) * RARE,
            "Variance >= 0 and a Bound that draws can meet");
    require("LogNormal", get("Sigma") >= 0, "Sigma >= 0");
    require("Gamma", get("Alpha") > 0 && get("Beta") > 0, "Alpha > 0 and Beta > 0");
    require("Erlang", get("K") >= 1 && get("Lambda") > 0, "K >= 1 and Lambda > 0");
    require("Zipf", get("N") >= 1, "N >= 1");
    require("Zeta", get("Alpha") > 1 + RARE, "Alpha > 1");
}

} // namespace

Ptr<RandomVariableStream>
ParseRandomVariable(const std::string& text, const std::string& what)
{
    const auto spec = ObjectSpec::Parse(std::string(Trim(text)), what);
    const auto type = spec.type.GetName();
    if (!spec.type.IsChildOf(RandomVariableStream::GetTypeId()))
    {
        throw ValueError(
            type,
            what,
            "an ns-3 random variable, such as ns3::ExponentialRandomVariable[Mean=200]");
    }
    if (type == "ns3::EmpiricalRandomVariable" || type == "ns3::DeterministicRandomVariable")
    {
        throw LlmError(what + ": " + type +
                       " gets its values from a script: pass it as a PointerValue");
    }
    if (spec.attributes.count("Stream") > 0)
    {
        throw LlmError(what + ": Stream would be overridden: use AssignStreams or RngRun");
    }
    auto variable = ObjectFactory(type).Create<RandomVariableStream>();
    for (const auto& [name, parsed] : spec.attributes)
    {
        variable->SetAttribute(name, *parsed.value);
    }
    CheckParameters(*variable, what);
    return variable;
}

bool
SetField(VariableSetting& field, const AttributeValue& value)
{
    field.object = nullptr;
    if (const auto* pointer = dynamic_cast<const PointerValue*>(&value))
    {
        field.object = pointer->Get<RandomVariableStream>();
        field.text = field.object ? field.object->GetInstanceTypeId().GetName() : "";
        return field.IsSet();
    }
    if (const auto* time = dynamic_cast<const TimeValue*>(&value))
    {
        field.text = std::to_string(time->Get().GetNanoSeconds()) + "ns";
    }
    else if (const auto* count = dynamic_cast<const UintegerValue*>(&value))
    {
        field.text = std::to_string(count->Get());
    }
    else if (const auto* string = dynamic_cast<const StringValue*>(&value))
    {
        field.text = Trim(string->Get());
    }
    else
    {
        return false;
    }
    return true;
}

bool
GetField(const VariableSetting& field, AttributeValue& value)
{
    return GetField(field.text, value);
}

Ptr<const AttributeChecker>
MakeVariableChecker()
{
    return Create<TextChecker>("a constant or a random variable", [](const AttributeValue& value) {
        VariableSetting scratch;
        return SetField(scratch, value);
    });
}

Variable::Variable(const VariableSetting& setting, const std::string& what)
    : m_what(what),
      m_random(setting.object)
{
    if (!m_random &&
        (boost::contains(setting.text, "::") || boost::icontains(setting.text, "Random")))
    {
        m_random = ParseRandomVariable(setting.text, what);
    }
}

Variable
Variable::ForCount(const VariableSetting& setting, const std::string& what, uint32_t max)
{
    Variable variable(setting, what);
    variable.m_max = max;
    if (!variable.m_random)
    {
        variable.m_constant =
            ParseNumber(setting.text, what + " (a number or an ns-3 random variable)");
        if (variable.m_constant < 1 || variable.m_constant > max ||
            variable.m_constant != std::floor(variable.m_constant))
        {
            throw LlmError(what + ": '" + setting.text + "' is not a whole number from 1 to " +
                           std::to_string(max));
        }
    }
    return variable;
}

Variable
Variable::ForTime(const VariableSetting& setting, const std::string& what)
{
    Variable variable(setting, what);
    if (!variable.m_random && setting.IsSet())
    {
        variable.m_constant = static_cast<double>(ParseTime(setting.text, what).GetNanoSeconds());
    }
    return variable;
}

uint32_t
Variable::DrawCount(uint32_t clip) const
{
    double value = m_random ? m_random->GetValue() : m_constant;
    if (clip > 0 && value > clip)
    {
        value = clip;
    }
    if (!(value <= m_max))
    {
        RefuseDraw(value, std::to_string(m_max));
    }
    return value < 1 ? 1 : static_cast<uint32_t>(std::lround(value));
}

double
Variable::DrawNanoseconds() const
{
    if (!m_random)
    {
        return m_constant;
    }
    const double seconds = m_random->GetValue();
    if (!(seconds * 1e9 <= MAX_NANOSECONDS))
    {
        RefuseDraw(seconds, "31 years");
    }
    if (seconds < 0 && !m_warnedOfNegative)
    {
        m_warnedOfNegative = true;
        LlmWarn(m_what + " drew negative times, which count as 0 and raise its mean");
    }
    return std::round(std::max(seconds, 0.0) * 1e9);
}

void
Variable::RefuseDraw(double value, const std::string& limit) const
{
    throw LlmError(m_what + " drew " + ToText(value) + ", and the limit is " + limit +
                   ": give the random variable a bound");
}

} // namespace ns3::llm
