// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_NUMBER_READER_H
#define LLM_NUMBER_READER_H

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ns3::llm
{

/// A decimal number, times a power of ten and rounded to nearest.
struct ScaledNumber
{
    uint64_t magnitude{0};
    bool negative{false};
    bool exact{true};
    bool overflows{false};
};

/// Reads the numbers of one file, exactly. It takes a lone point or comma for the decimal mark,
/// and remembers whether the file bears that out: 1,250 alone could be a thousand times more.
class NumberReader
{
  public:
    /// `mark` is the decimal mark, or 0 if nobody has said. Once it is known, the other one may
    /// separate thousands. `expectsPoint` is for syntaxes in which a point needs no proof.
    NumberReader(char mark, bool expectsPoint);

    /// The number times 10^shift; nothing if the text is not a number.
    std::optional<ScaledNumber> Read(std::string_view text, int shift);

    /// Whether the last number could be read in two ways.
    bool WasAmbiguous() const
    {
        return m_wasAmbiguous;
    }

    /// Whether the numbers so far settle how to read the ambiguous ones among them.
    bool IsSettled() const;

  private:
    struct Evidence
    {
        bool ambiguous{false};
        bool decimal{false};
    };

    /// Notes what the digits around a decimal mark say about it.
    void NoteEvidence(char mark, std::string_view whole, std::size_t decimals);

    char m_mark;
    bool m_expectsPoint;
    Evidence m_point;
    Evidence m_comma;
    bool m_wasAmbiguous{false};
};

} // namespace ns3::llm

#endif // LLM_NUMBER_READER_H
