// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_DATE_READER_H
#define LLM_DATE_READER_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ns3::llm
{

/// The order of the numbers in a date that does not begin with a four-digit year.
enum class DateOrder : uint8_t
{
    UNKNOWN,
    DMY,
    MDY,
    YMD,
};

/// Reads the dates of one file. If their order is unknown it learns it from the first that has a
/// day above 12, and until then reads the day first.
class DateReader
{
  public:
    explicit DateReader(DateOrder order);

    /// Whether a text is meant as a date rather than as a number.
    static bool LooksLikeDate(std::string_view text);

    /// Nanoseconds since 1970; a date without a zone counts as UTC. Throws an LlmError whose text
    /// completes "the value ...".
    int64_t Read(std::string_view text);

    DateOrder GetOrder() const
    {
        return m_order;
    }

    /// Whether a date was read before the order was known.
    bool HasGuessed() const
    {
        return m_guessed;
    }

    /// False while the order is unknown and matters, as the dates are not all on one day.
    bool IsSettled() const
    {
        return m_order != DateOrder::UNKNOWN || !HasGuessed() || !m_severalDays;
    }

    bool SawTimeOfDay() const
    {
        return m_sawTimeOfDay;
    }

  private:
    /// One of the three parts of a date.
    struct Part
    {
        int value{0};
        std::size_t digits{0}; //!< 0 for a month's name
    };

    /// Days since 1970.
    int64_t ReadDay(std::string_view& text);
    DateOrder FindOrder(const std::array<Part, 3>& parts);

    DateOrder m_order;
    bool m_guessed{false};
    int64_t m_day{0};      //!< Of the last date
    std::string m_dayText; //!< As it was written
    bool m_severalDays{false};
    bool m_sawTimeOfDay{false};
    std::optional<bool> m_hasZone;
};

} // namespace ns3::llm

#endif // LLM_DATE_READER_H
