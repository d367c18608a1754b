// SPDX-License-Identifier: GPL-2.0-only

#include "llm-number-reader.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string>

namespace ns3::llm
{

namespace
{

std::string_view
TakeDigits(std::string_view& text)
{
    const auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
    const auto digits =
        text.substr(0, std::find_if_not(text.begin(), text.end(), isDigit) - text.begin());
    text.remove_prefix(digits.size());
    return digits;
}

bool
Take(std::string_view& text, std::string_view start)
{
    const bool found = text.substr(0, start.size()) == start;
    text.remove_prefix(found ? start.size() : 0);
    return found;
}

/// Takes a sign if there is one, and says whether it is a minus.
bool
TakeMinus(std::string_view& text)
{
    return !Take(text, "+") && Take(text, "-");
}

bool
TakeThousandsMark(std::string_view& text, char decimalMark)
{
    return !text.empty() && text.front() != decimalMark &&
           (Take(text, " ") || Take(text, "'") || Take(text, "\xc2\xa0") ||
            Take(text, "\xe2\x80\xaf") ||
            (decimalMark != 0 && (Take(text, ",") || Take(text, "."))));
}

bool
MayPrecedeThousandsMark(std::string_view digits)
{
    return !digits.empty() && digits.size() <= 3 && digits.front() != '0';
}

/// The digits of `whole` and then of `fraction`, with the point moved right by `shift`.
ScaledNumber
Scale(std::string_view whole, std::string_view fraction, int64_t shift)
{
    ScaledNumber number;
    const auto append = [&number](unsigned digit) {
        number.overflows = number.overflows ||
                           __builtin_mul_overflow(number.magnitude, 10U, &number.magnitude) ||
                           __builtin_add_overflow(number.magnitude, digit, &number.magnitude);
    };
    int64_t left = static_cast<int64_t>(whole.size()) + shift;
    bool roundUp = false;
    for (const auto digits : {whole, fraction})
    {
        for (const char digit : digits)
        {
            if (left > 0)
            {
                append(digit - '0');
            }
            else
            {
                number.exact = number.exact && digit == '0';
                roundUp = roundUp || (left == 0 && digit >= '5');
            }
            --left;
        }
    }
    for (; left > 0 && number.magnitude > 0 && !number.overflows; --left)
    {
        append(0);
    }
    number.overflows = number.overflows || (roundUp && ++number.magnitude == 0);
    return number;
}

} // namespace

NumberReader::NumberReader(char mark, bool expectsPoint)
    : m_mark(mark),
      m_expectsPoint(expectsPoint)
{
}

std::optional<ScaledNumber>
NumberReader::Read(std::string_view text, int shift)
{
    m_wasAmbiguous = false;
    if (uint64_t plain = 0; shift == 0)
    {
        const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), plain);
        if (error == std::errc() && end == text.data() + text.size())
        {
            return ScaledNumber{plain};
        }
    }
    const bool negative = TakeMinus(text);
    auto whole = TakeDigits(text);
    std::string joined;
    if (MayPrecedeThousandsMark(whole) && TakeThousandsMark(text, m_mark))
    {
        joined = whole;
        do
        {
            const auto group = TakeDigits(text);
            if (group.size() != 3)
            {
                return std::nullopt;
            }
            joined += group;
        } while (TakeThousandsMark(text, m_mark));
        whole = joined;
    }
    std::string_view fraction;
    const char mark = text.empty() ? '\0' : text.front();
    const bool hasMark = m_mark != 0 ? mark == m_mark : mark == '.' || mark == ',';
    if (hasMark)
    {
        text.remove_prefix(1);
        fraction = TakeDigits(text);
    }
    int64_t exponent = 0;
    const bool hasExponent = !text.empty() && (Take(text, "e") || Take(text, "E"));
    if (hasExponent)
    {
        const bool down = TakeMinus(text);
        const auto digits = TakeDigits(text);
        int32_t size = 0;
        if (std::from_chars(digits.data(), digits.data() + digits.size(), size).ec != std::errc())
        {
            return std::nullopt;
        }
        exponent = down ? -size : size;
    }
    if (!text.empty() || (whole.empty() && fraction.empty()))
    {
        return std::nullopt;
    }
    if (hasMark && m_mark == 0)
    {
        NoteEvidence(mark, whole, hasExponent ? 0 : fraction.size());
    }
    auto number = Scale(whole, fraction, exponent + shift);
    number.negative = negative && (number.magnitude > 0 || !number.exact || number.overflows);
    return number;
}

void
NumberReader::NoteEvidence(char mark, std::string_view whole, std::size_t decimals)
{
    auto& evidence = mark == '.' ? m_point : m_comma;
    m_wasAmbiguous = decimals == 3 && MayPrecedeThousandsMark(whole);
    (m_wasAmbiguous ? evidence.ambiguous : evidence.decimal) = true;
}

bool
NumberReader::IsSettled() const
{
    return (!m_point.ambiguous || ((m_point.decimal || m_expectsPoint) && !m_comma.decimal)) &&
           (!m_comma.ambiguous || (m_comma.decimal && !m_point.decimal));
}

} // namespace ns3::llm
