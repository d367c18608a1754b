// SPDX-License-Identifier: GPL-2.0-only

#include "llm-record-reader.h"

#include <algorithm>
#include <array>
#include <deque>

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

/// Splits a row into cells, and returns its fault or an empty text. `nextLine` gives the lines that
/// a quoted cell runs on to. The cells point into the line or, if it has quotes, into `unquoted`.
///
/// libcsv cannot do this: its strict mode refuses a quote within a plain cell (5" disk), and its
/// lax mode lets text after a closing quote swallow the rows below. ns-3's CsvReader cuts a row at
/// any #, and Boost's tokenizer knows no doubled quote.
template <typename NextLine>
std::string
SplitCells(std::string_view line,
           char separator,
           const NextLine& nextLine,
           std::deque<std::string>& unquoted,
           std::vector<std::string_view>& cells)
{
    constexpr auto END = std::string_view::npos;
    const std::string_view blanks = separator == '\t' ? " " : " \t";
    const bool hasQuotes = line.find('"') != END;
    std::size_t bytes = 0;
    cells.clear();
    unquoted.clear();
    while (cells.size() < MAX_COLUMNS)
    {
        auto end = line.find(separator);
        auto cell = line.substr(0, end);
        if (const auto open = hasQuotes ? cell.find_first_not_of(blanks) : END;
            open != END && cell[open] == '"')
        {
            line.remove_prefix(open + 1);
            auto& text = unquoted.emplace_back();
            for (auto quote = line.find('"'); quote == END || line.substr(quote, 2) == R"("")";
                 quote = line.find('"'))
            {
                text.append(line.substr(0, quote)) += quote == END ? '\n' : '"';
                if (quote != END)
                {
                    line.remove_prefix(quote + 2);
                }
                else if (bytes + text.size() > LineReader::MAX_BYTES || !nextLine(line))
                {
                    return "a quote is never closed";
                }
            }
            const auto close = line.find('"');
            cell = text.append(line.substr(0, close));
            end = line.find_first_not_of(blanks, close + 1);
            if (end != END && line[end] != separator)
            {
                return "text follows a closing quote";
            }
        }
        else if (hasQuotes)
        {
            // A later cell may move on to the next line, which overwrites this one.
            cell = unquoted.emplace_back(cell);
        }
        bytes += cell.size();
        cells.push_back(TrimCell(cell));
        if (end == END)
        {
            return "";
        }
        line.remove_prefix(end + 1);
    }
    return "more than the limit of " + std::to_string(MAX_COLUMNS) + " columns";
}

class CsvRecords : public RecordReader
{
  public:
    CsvRecords(LineReader& lines,
               std::vector<std::string> header,
               char separator,
               uint64_t headerLine)
        : m_lines(lines),
          m_separator(separator)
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
            m_totalsLine = m_allowsNotes && IsTotal(cells.front()) ? m_record.line : 0;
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
        m_allowsNotes = false;
    }

  private:
    /// A full row that begins with #N/A, or an id such as #7, is data and not a comment.
    bool IsComment(std::string_view line) const
    {
        line = TrimCell(line);
        return m_allowsNotes && LooksLikeComment(line) &&
               (line.substr(0, 2) == "# " ||
                static_cast<std::size_t>(std::count(line.begin(), line.end(), m_separator)) + 1 <
                    m_record.labels.size());
    }

    void Split(std::string_view line)
    {
        const auto nextLine = [this](std::string_view& next) { return m_lines.Next(next); };
        const auto fault = SplitCells(line, m_separator, nextLine, m_unquoted, m_record.values);
        if (!fault.empty())
        {
            m_lines.Refuse(m_record.line, m_record.values.size() + 1, fault);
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
    std::deque<std::string> m_unquoted;
    bool m_allowsNotes{true}; //!< Whether a row may be a comment or a total
    uint64_t m_totalsLine{0};
};

} // namespace

std::vector<std::string>
SplitHeader(std::string_view line, char separator)
{
    std::vector<std::string_view> cells;
    std::deque<std::string> unquoted;
    const auto noNextLine = [](std::string_view&) { return false; };
    if (!SplitCells(line, separator, noNextLine, unquoted, cells).empty())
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
