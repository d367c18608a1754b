// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINE_READER_H
#define LLM_LINE_READER_H

#include "llm-text-file.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace ns3::llm
{

/// A file's text in quotes for a message: short, and with no control character.
std::string Quote(std::string_view text);

/// Splits a file into lines that end with LF, CRLF or CR, whatever its encoding and compression.
class LineReader
{
  public:
    /// The longest line or record. The token ids of a million-token prompt take about 7 MiB.
    static constexpr std::size_t MAX_BYTES = std::size_t{32} << 20;

    explicit LineReader(const std::string& path);

    /// The line is valid until the next call. False at the end.
    bool Next(std::string_view& line);

    /// Makes Next give the same line again.
    void PutBack();

    /// Of the last line, from 1.
    uint64_t GetNumber() const
    {
        return m_number;
    }

    /// The file, line and column, to begin a message with.
    std::string Locate(uint64_t line, const std::string& column) const;

    /// Throws an LlmError about a place in the file.
    [[noreturn]] void Refuse(uint64_t line, std::size_t column, const std::string& problem) const;

  private:
    /// Reads more after the line that has begun. False at the end.
    bool Fill();

    std::string m_path;
    TextFile m_file;
    std::string m_buffer;
    std::size_t m_begin{0}; //!< Where the next line begins in the buffer
    std::string_view m_line;
    uint64_t m_number{0};
    bool m_afterCr{false};
    bool m_putBack{false};
};

} // namespace ns3::llm

#endif // LLM_LINE_READER_H
