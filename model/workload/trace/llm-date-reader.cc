// SPDX-License-Identifier: GPL-2.0-only

#include "llm-date-reader.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <boost/date_time/gregorian/greg_calendar.hpp>
#include <string>

namespace ns3::llm
{

namespace
{

constexpr int64_t SECOND = 1'000'000'000;
constexpr int64_t MINUTE = 60 * SECOND;
constexpr int64_t HOUR = 60 * MINUTE;
constexpr int FIRST_YEAR = 1900;
constexpr int LAST_YEAR = 2150;

[[noreturn]] void
RefuseDate()
{
    throw LlmError("is not a valid date and time, such as 2024-05-10 14:30:00.25");
}

bool
IsDigit(char c)
{
    return c >= '0' && c <= '9';
}

bool
IsLetter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// Takes one character if it is among the given.
bool
TakeAny(std::string_view& text, std::string_view characters)
{
    const bool found =
        !text.empty() &&
        std::find(characters.begin(), characters.end(), text.front()) != characters.end();
    text.remove_prefix(found ? 1 : 0);
    return found;
}

void
SkipSpaces(std::string_view& text)
{
    // Recent locales put a narrow no-break space before AM and PM.
    while (TakeAny(text, " \xe2\x80\xaf\xc2\xa0"))
    {
    }
}

/// Takes from `least` to `most` digits.
int
TakeNumber(std::string_view& text, std::size_t least, std::size_t most)
{
    int number = 0;
    std::size_t size = 0;
    for (; size < std::min(most, text.size()) && IsDigit(text[size]); ++size)
    {
        number = number * 10 + (text[size] - '0');
    }
    if (size < least)
    {
        RefuseDate();
    }
    text.remove_prefix(size);
    return number;
}

/// Takes one of the lower-case words, or its first three letters or more. Returns its place from
/// 1, or 0 for none.
int
TakeWord(std::string_view& text, std::initializer_list<std::string_view> words)
{
    const auto found =
        text.substr(0, std::find_if_not(text.begin(), text.end(), IsLetter) - text.begin());
    const auto sameLetter = [](char any, char lower) { return (any | 0x20) == lower; };
    int place = 1;
    for (const auto word : words)
    {
        if (found.empty())
        {
            break;
        }
        if (found.size() >= std::min<std::size_t>(3, word.size()) && found.size() <= word.size() &&
            std::equal(found.begin(), found.end(), word.begin(), sameLetter))
        {
            text.remove_prefix(found.size());
            return place;
        }
        ++place;
    }
    return 0;
}

int64_t
TakeTimeOfDay(std::string_view& text)
{
    int hour = TakeNumber(text, 1, 2);
    const int minute = TakeAny(text, ":") ? TakeNumber(text, 2, 2) : 60;
    int64_t rest = 0;
    if (TakeAny(text, ":"))
    {
        rest = TakeNumber(text, 2, 2) * SECOND;
        if (TakeAny(text, ".,"))
        {
            for (int64_t worth = SECOND / 10; !text.empty() && IsDigit(text.front()); worth /= 10)
            {
                rest += TakeNumber(text, 1, 1) * worth;
            }
        }
    }
    SkipSpaces(text);
    if (const int half = TakeWord(text, {"am", "pm"}))
    {
        hour = hour < 1 || hour > 12 ? 24 : hour % 12 + (half - 1) * 12;
    }
    // The 61st second is a leap second.
    if (hour > 23 || minute > 59 || rest >= 61 * SECOND)
    {
        RefuseDate();
    }
    return hour * HOUR + minute * MINUTE + rest;
}

/// The offset from UTC, if the text gives one.
std::optional<int64_t>
TakeZone(std::string_view& text)
{
    SkipSpaces(text);
    const bool named = TakeWord(text, {"z", "utc", "gmt"}) > 0;
    const bool behind = TakeAny(text, "-");
    if (!behind && !TakeAny(text, "+"))
    {
        return named ? std::optional<int64_t>(0) : std::nullopt;
    }
    const int hours = TakeNumber(text, 2, 2);
    const int minutes = TakeAny(text, ":") || !text.empty() ? TakeNumber(text, 2, 2) : 0;
    if (hours > 14 || minutes > 59)
    {
        RefuseDate();
    }
    return (behind ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
}

} // namespace

DateReader::DateReader(DateOrder order)
    : m_order(order)
{
}

bool
DateReader::LooksLikeDate(std::string_view text)
{
    return text.find_first_of(":/") != std::string_view::npos ||
           std::count(text.begin(), text.end(), '-') >= 2;
}

int64_t
DateReader::Read(std::string_view text)
{
    // Most rows have the day of the row before.
    const auto size = m_dayText.size();
    if (size > 0 && text.size() > size && !IsDigit(text[size]) && text.substr(0, size) == m_dayText)
    {
        text.remove_prefix(size);
    }
    else
    {
        const auto whole = text;
        const int64_t day = ReadDay(text);
        m_severalDays = m_severalDays || (size > 0 && day != m_day);
        m_day = day;
        m_dayText = whole.substr(0, whole.size() - text.size());
    }
    int64_t time = m_day * 24 * HOUR;
    if (text.empty())
    {
        return time;
    }
    if (!TakeAny(text, "Tt _,"))
    {
        RefuseDate();
    }
    SkipSpaces(text);
    time += TakeTimeOfDay(text);
    m_sawTimeOfDay = true;
    const auto zone = TakeZone(text);
    if (!text.empty())
    {
        RefuseDate();
    }
    if (m_hasZone.value_or(zone.has_value()) != zone.has_value())
    {
        throw LlmError(zone ? "has a time zone, and earlier rows have none"
                            : "has no time zone, and earlier rows have one");
    }
    m_hasZone = zone.has_value();
    return time - zone.value_or(0);
}

int64_t
DateReader::ReadDay(std::string_view& text)
{
    if (TakeWord(text,
                 {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) >
        0)
    {
        TakeAny(text, ",");
        SkipSpaces(text);
    }
    std::array<Part, 3> parts;
    for (auto& part : parts)
    {
        if (&part != parts.data())
        {
            if (!TakeAny(text, "-/., "))
            {
                RefuseDate();
            }
            TakeAny(text, " ");
        }
        part.value = TakeWord(text,
                              {"january",
                               "february",
                               "march",
                               "april",
                               "may",
                               "june",
                               "july",
                               "august",
                               "september",
                               "october",
                               "november",
                               "december"});
        if (part.value == 0)
        {
            const auto size = text.size();
            part.value = TakeNumber(text, 1, 4);
            part.digits = size - text.size();
        }
    }
    const auto order = FindOrder(parts);
    const auto& yearPart = parts[order == DateOrder::YMD ? 0 : 2];
    const auto& dayPart = parts[order == DateOrder::DMY ? 0 : order == DateOrder::MDY ? 1 : 2];
    const int month = parts[order == DateOrder::MDY ? 0 : 1].value;
    const int year = yearPart.value + (yearPart.digits == 2 ? 2000 : 0);
    using Calendar = boost::gregorian::gregorian_calendar;
    if (year < FIRST_YEAR || year > LAST_YEAR || month < 1 || month > 12 || dayPart.digits == 0 ||
        dayPart.value < 1 || dayPart.value > Calendar::end_of_month_day(year, month))
    {
        RefuseDate();
    }
    constexpr int64_t DAY_NUMBER_OF_1970 = 2440588;
    return int64_t{Calendar::day_number(Calendar::ymd_type(year, month, dayPart.value))} -
           DAY_NUMBER_OF_1970;
}

DateOrder
DateReader::FindOrder(const std::array<Part, 3>& parts)
{
    if (parts[0].digits == 4)
    {
        return DateOrder::YMD;
    }
    if (parts[0].digits == 0)
    {
        return DateOrder::MDY;
    }
    if (parts[1].digits == 0 && parts[2].digits == 4)
    {
        return DateOrder::DMY;
    }
    if (m_order != DateOrder::UNKNOWN)
    {
        return m_order;
    }
    if (parts[2].digits != 4)
    {
        throw LlmError(
            "has no four-digit year: give ns3::LlmTraceWorkload::DateOrder=dmy, mdy or ymd");
    }
    if (parts[0].value > 12 || parts[1].value > 12)
    {
        return m_order = parts[0].value > 12 ? DateOrder::DMY : DateOrder::MDY;
    }
    m_guessed = true;
    return DateOrder::DMY;
}

} // namespace ns3::llm
