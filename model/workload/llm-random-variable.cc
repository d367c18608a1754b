// SPDX-License-Identifier: GPL-2.0-only

#include "llm-random-variable.h"

#include "../io/llm-text.h"
#include "llm-conversation.h"
#include "llm-setting.h"

#include "ns3/llm-error.h"
#include "ns3/object-factory.h"
#include "ns3/pointer.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <set>

namespace ns3::llm
{

namespace
{

TypeId
FindVariableType(const std::string& name)
{
    TypeId type;
    if (!TypeId::LookupByNameFailSafe(name, &type) ||
        !type.IsChildOf(RandomVariableStream::GetTypeId()) || !type.HasConstructor())
    {
        throw LlmError("'" + name +
                       "' is not an ns-3 random variable, such as "
                       "ns3::ExponentialRandomVariable[Mean=200]");
    }
    if (name == "ns3::EmpiricalRandomVariable" || name == "ns3::DeterministicRandomVariable")
    {
        throw LlmError(name + " gets its values from a script: pass it as a PointerValue");
    }
    return type;
}

void
SetParameter(RandomVariableStream& variable, const std::string& name, const std::string& text)
{
    if (boost::iequals(name, "Stream"))
    {
        throw LlmError("Stream would be overridden: use AssignStreams or --RngRun");
    }
    if (boost::iequals(name, "Increment") && dynamic_cast<SequentialRandomVariable*>(&variable))
    {
        const auto step = boost::starts_with(text, "ns3::ConstantRandomVariable")
                              ? text
                              : "ns3::ConstantRandomVariable[Constant=" + text + "]";
        variable.SetAttribute("Increment", PointerValue(ParseRandomVariable(step, name)));
        return;
    }
    SetFromText(variable, name, text);
}

/// ns-3 draws again until a value is acceptable, so impossible parameters would hang it.
void
CheckParameters(const RandomVariableStream& variable)
{
    const auto get = [&variable](const char* name) {
        DoubleValue number;
        IntegerValue whole;
        return variable.GetAttributeFailSafe(name, number)  ? number.Get()
               : variable.GetAttributeFailSafe(name, whole) ? static_cast<double>(whole.Get())
                                                            : 0;
    };
    const auto type = variable.GetInstanceTypeId().GetName();
    const auto require = [&type](const std::string& name, bool holds, const std::string& rule) {
        if (type == "ns3::" + name + "RandomVariable" && !holds)
        {
            throw LlmError(type + " needs " + rule);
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

Ptr<RandomVariableStream>
MakeRandomVariable(std::string_view text)
{
    const auto open = std::min(text.find('['), text.size());
    auto variable =
        ObjectFactory(FindVariableType(std::string(Trim(text.substr(0, open)))).GetName())
            .Create<RandomVariableStream>();
    if (open < text.size())
    {
        if (text.back() != ']')
        {
            throw LlmError("'" + std::string(text) + "' does not end with ]");
        }
        std::set<std::string> seen;
        for (const auto& item : Split(text.substr(open + 1, text.size() - open - 2), '|'))
        {
            const auto equals = item.find('=');
            const std::string name(Trim(item.substr(0, equals)));
            if (equals == std::string::npos || !seen.insert(boost::to_lower_copy(name)).second)
            {
                throw LlmError("expected each attribute once, as in [Min=1|Max=9], not '" + item +
                               "'");
            }
            SetParameter(*variable, name, std::string(Trim(item.substr(equals + 1))));
        }
    }
    CheckParameters(*variable);
    return variable;
}

class VariableChecker : public AttributeChecker
{
  public:
    bool Check(const AttributeValue& value) const override
    {
        return VariableSetting().Set(value);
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
        return "a constant or a random variable";
    }

    Ptr<AttributeValue> Create() const override
    {
        return ns3::Create<StringValue>();
    }

    bool Copy(const AttributeValue& source, AttributeValue& destination) const override
    {
        VariableSetting setting;
        return setting.Set(source) && setting.Get(destination);
    }
};

} // namespace

Ptr<RandomVariableStream>
ParseRandomVariable(const std::string& text, const std::string& what)
{
    try
    {
        return MakeRandomVariable(Trim(text));
    }
    catch (const LlmError& error)
    {
        throw LlmError(what + ": " + error.what());
    }
}

bool
VariableSetting::Set(const AttributeValue& value)
{
    object = nullptr;
    if (const auto* pointer = dynamic_cast<const PointerValue*>(&value))
    {
        object = pointer->Get<RandomVariableStream>();
        text = object ? object->GetInstanceTypeId().GetName() : "";
        return !text.empty();
    }
    if (const auto* time = dynamic_cast<const TimeValue*>(&value))
    {
        text = std::to_string(time->Get().GetNanoSeconds()) + "ns";
    }
    else if (const auto* count = dynamic_cast<const UintegerValue*>(&value))
    {
        text = std::to_string(count->Get());
    }
    else if (const auto* string = dynamic_cast<const StringValue*>(&value))
    {
        text = Trim(string->Get());
    }
    else
    {
        return false;
    }
    return true;
}

bool
VariableSetting::Get(AttributeValue& value) const
{
    auto* string = dynamic_cast<StringValue*>(&value);
    if (string)
    {
        string->Set(text);
    }
    return string != nullptr;
}

Ptr<const AttributeChecker>
MakeVariableChecker()
{
    return Create<VariableChecker>();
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
