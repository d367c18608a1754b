// SPDX-License-Identifier: GPL-2.0-only

#include "llm-csv-records.h"

#include <algorithm>
#include <array>

namespace ns3::llm
{

namespace
{

constexpr std::size_t MAX_COLUMNS = 20'000;

bool
IsTotal(std::string_view cell)
{
    constexpr std::array<std::string_view, 6> WORDS{"Total",
                                                    "TOTAL",
                                                    "total",
                                                    "Totals",
                                                    "Grand Total",
                                                    "Sum"};
    return std::find(WORDS.begin(), WORDS.end(), cell) != WORDS.end();
}

/// Splits a row, which may come in several lines, into cells.
class CellSplitter
{
  public:
    enum class Result : uint8_t
    {
        DONE,
        OPEN_QUOTE, //!< Continue with the next line
        TEXT_AFTER_QUOTE,
        TOO_MANY,
    };

    CellSplitter(char separator, std::vector<std::string_view>& cells)
        : m_separator(separator),
          m_cells(cells)
    {
    }

    Result Begin(std::string_view line)
    {
        m_cells.clear();
        m_ends.clear();
        m_text.clear();
        m_state = State::START;
        if (line.find('"') != std::string_view::npos)
        {
            return Continue(line);
        }
        while (m_cells.size() < MAX_COLUMNS)
        {
            const auto end = line.find(m_separator);
            m_cells.push_back(TrimCell(line.substr(0, end)));
            if (end == std::string_view::npos)
            {
                return Result::DONE;
            }
            line.remove_prefix(end + 1);
        }
        return Result::TOO_MANY;
    }

    Result Continue(std::string_view line)
    {
        for (const char c : line)
        {
            if (!Take(c))
            {
                return Result::TEXT_AFTER_QUOTE;
            }
            if (m_ends.size() >= MAX_COLUMNS)
            {
                return Result::TOO_MANY;
            }
        }
        if (m_state == State::QUOTED)
        {
            m_text += '\n';
            return Result::OPEN_QUOTE;
        }
        m_ends.push_back(m_text.size());
        std::size_t begin = 0;
        for (const auto end : m_ends)
        {
            m_cells.push_back(TrimCell(std::string_view(m_text).substr(begin, end - begin)));
            begin = end;
        }
        return Result::DONE;
    }

    /// Of the cell that it has come to, from 1.
    std::size_t GetColumn() const
    {
        return std::max(m_ends.size(), m_cells.size()) + 1;
    }

    std::size_t GetBytes() const
    {
        return m_text.size();
    }

  private:
    enum class State : uint8_t
    {
        START,
        PLAIN,
        QUOTED,
        AT_QUOTE, //!< Which closes the cell, unless another follows
        CLOSED,
    };

    bool Take(char c)
    {
        if (m_state == State::QUOTED && c == '"')
        {
            m_state = State::AT_QUOTE;
        }
        else if (m_state == State::QUOTED || (m_state == State::AT_QUOTE && c == '"'))
        {
            m_text += c;
            m_state = State::QUOTED;
        }
        else if (c == m_separator)
        {
            m_ends.push_back(m_text.size());
            m_state = State::START;
        }
        else if (m_state == State::AT_QUOTE || m_state == State::CLOSED)
        {
            m_state = State::CLOSED;
            return c == ' ' || c == '\t';
        }
        else if (m_state == State::START && c == '"')
        {
            m_state = State::QUOTED;
        }
        else if (m_state == State::PLAIN || (c != ' ' && c != '\t'))
        {
            m_text += c;
            m_state = State::PLAIN;
        }
        return true;
    }

    char m_separator;
    std::vector<std::string_view>& m_cells;
    State m_state{State::START};
    std::string m_text; //!< The cells without their quotes
    std::vector<std::size_t> m_ends;
};

class CsvRecords : public RecordReader
{
  public:
    CsvRecords(LineReader& lines,
               std::vector<std::string> header,
               char separator,
               uint64_t headerLine)
        : m_lines(lines),
          m_separator(separator),
          m_splitter(separator, m_record.values)
    {
        while (!header.empty() && header.back().empty())
        {
            header.pop_back();
        }
        m_record.labels = std::move(header);
        m_record.line = std::max<uint64_t>(headerLine, 1);
    }

    bool Next() override
    {
        m_record.newLabels = false;
        const auto& labels = m_record.labels;
        auto& cells = m_record.values;
        const auto isEmpty = [](std::string_view cell) { return cell.empty(); };
        for (std::string_view line; m_lines.Next(line);)
        {
            if (IsComment(line))
            {
                continue;
            }
            m_record.line = m_lines.GetNumber();
            Split(line);
            while (cells.size() > labels.size() && cells.back().empty())
            {
                cells.pop_back();
            }
            // Files that were joined repeat the header.
            if (std::all_of(cells.begin(), cells.end(), isEmpty) ||
                std::equal(cells.begin(), cells.end(), labels.begin(), labels.end()))
            {
                continue;
            }
            if (cells.size() != labels.size())
            {
                RefuseCellCount();
            }
            m_totalsLine = m_handMade && IsTotal(cells.front()) ? m_record.line : 0;
            return true;
        }
        if (m_totalsLine > 0)
        {
            m_lines.Refuse(m_totalsLine, 1, "the last row is a total and not a request: remove it");
        }
        return false;
    }

    Syntax GetSyntax() const override
    {
        return m_separator == ',' ? Syntax::COMMAS : Syntax::OTHER_SEPARATOR;
    }

    void ExpectOnlyRows() override
    {
        m_handMade = false;
    }

  private:
    /// A row may begin with #N/A or an id such as #7, and must not vanish.
    bool IsComment(std::string_view line) const
    {
        line = TrimCell(line);
        return m_handMade && LooksLikeComment(line) &&
               (line.substr(0, 2) == "# " ||
                static_cast<std::size_t>(std::count(line.begin(), line.end(), m_separator)) + 1 <
                    m_record.labels.size());
    }

    void Split(std::string_view line)
    {
        auto result = m_splitter.Begin(line);
        while (result == CellSplitter::Result::OPEN_QUOTE &&
               m_splitter.GetBytes() <= LineReader::MAX_BYTES && m_lines.Next(line))
        {
            result = m_splitter.Continue(line);
        }
        if (result != CellSplitter::Result::DONE)
        {
            m_lines.Refuse(m_record.line,
                           m_splitter.GetColumn(),
                           result == CellSplitter::Result::OPEN_QUOTE ? "a quote is never closed"
                           : result == CellSplitter::Result::TOO_MANY
                               ? "more than the limit of " + std::to_string(MAX_COLUMNS) +
                                     " columns"
                               : "text follows a closing quote");
        }
    }

    [[noreturn]] void RefuseCellCount() const
    {
        const auto have = m_record.values.size();
        const auto need = m_record.labels.size();
        m_lines.Refuse(m_record.line,
                       std::min(have, need) + 1,
                       "the row has " + std::to_string(have) + " cells and the header " +
                           std::to_string(need) +
                           (have < need ? ", so " + Quote(m_record.labels[have]) + " is missing"
                            : m_separator == ',' ? "; a value with a comma in it needs quotes"
                                                 : ""));
    }

    LineReader& m_lines;
    char m_separator;
    CellSplitter m_splitter;
    bool m_handMade{true};
    uint64_t m_totalsLine{0};
};

} // namespace

std::vector<std::string>
SplitHeader(std::string_view line, char separator)
{
    std::vector<std::string_view> cells;
    CellSplitter splitter(separator, cells);
    if (splitter.Begin(line) != CellSplitter::Result::DONE)
    {
        return {};
    }
    return {cells.begin(), cells.end()};
}

std::unique_ptr<RecordReader>
ReadCsvRecords(LineReader& lines,
               std::vector<std::string> header,
               char separator,
               uint64_t headerLine)
{
    return std::make_unique<CsvRecords>(lines, std::move(header), separator, headerLine);
}

} // namespace ns3::llm
