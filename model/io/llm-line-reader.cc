// SPDX-License-Identifier: GPL-2.0-only

#include "llm-line-reader.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

std::string
Quote(std::string_view text)
{
    constexpr std::size_t SHOWN = 60;
    auto size = std::min(text.size(), SHOWN);
    // Do not cut a UTF-8 character.
    while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80)
    {
        --size;
    }
    std::string shown(text.substr(0, size));
    std::replace_if(
        shown.begin(),
        shown.end(),
        [](unsigned char c) { return c < ' ' || c == 0x7f; },
        '?');
    return "'" + shown + (size < text.size() ? "...'" : "'");
}

LineReader::LineReader(const std::string& path)
    : m_path(path),
      m_file(path)
{
}

bool
LineReader::Next(std::string_view& line)
{
    if (std::exchange(m_putBack, false))
    {
        line = m_line;
        return true;
    }
    if (m_afterCr && (m_begin < m_buffer.size() || Fill()) && m_buffer[m_begin] == '\n')
    {
        ++m_begin;
    }
    std::size_t length = 0;
    bool ended = false;
    do
    {
        const char* begin = m_buffer.data() + m_begin;
        const char* end = m_buffer.data() + m_buffer.size();
        const char* stop = std::find_if(begin + length, end, [](unsigned char c) {
            return c <= '\r' && (c == '\n' || c == '\r' || c == '\0');
        });
        length = stop - begin;
        ended = stop != end;
        if (length > MAX_BYTES)
        {
            Refuse(m_number + 1,
                   MAX_BYTES + 1,
                   "the line is longer than the limit of " + std::to_string(MAX_BYTES >> 20) +
                       " MiB");
        }
    } while (!ended && Fill());
    if (!ended && length == 0)
    {
        m_afterCr = false;
        return false;
    }
    ++m_number;
    const char terminator = ended ? m_buffer[m_begin + length] : '\n';
    if (terminator == '\0')
    {
        Refuse(m_number,
               length + 1,
               "a zero byte: this is not text; unpack it, or save it as CSV in UTF-8");
    }
    m_afterCr = terminator == '\r';
    line = {m_buffer.data() + m_begin, length};
    m_begin += length + (ended ? 1 : 0);
    // Files that were joined have byte-order marks on later lines too.
    if (constexpr std::string_view MARK = "\xef\xbb\xbf"; line.substr(0, MARK.size()) == MARK)
    {
        line.remove_prefix(MARK.size());
    }
    m_line = line;
    return true;
}

void
LineReader::PutBack()
{
    m_putBack = true;
}

bool
LineReader::Fill()
{
    m_buffer.erase(0, std::exchange(m_begin, 0));
    try
    {
        return m_file.AppendTo(m_buffer);
    }
    catch (const LlmError& error)
    {
        Refuse(m_number + 1, m_buffer.size() + 1, error.what());
    }
}

std::string
LineReader::Locate(uint64_t line, const std::string& column) const
{
    return m_path + ", line " + std::to_string(line) + ", column " + column + ": ";
}

void
LineReader::Refuse(uint64_t line, std::size_t column, const std::string& problem) const
{
    throw LlmError(Locate(line, std::to_string(column)) + problem);
}

} // namespace ns3::llm
