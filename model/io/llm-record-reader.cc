// SPDX-License-Identifier: GPL-2.0-only

#include "llm-record-reader.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <utility>

namespace ns3::llm
{

namespace
{

constexpr uint64_t MAX_LINES_ABOVE_HEADER = 1000;

struct Header
{
    std::vector<std::string> cells;
    char separator{','};
    uint64_t line{0};
    bool commented{false};
    HeaderMatch match{HeaderMatch::NONE};

    bool Beats(const Header& other) const
    {
        return std::pair(match, cells.size()) > std::pair(other.match, other.cells.size());
    }
};

Header
ReadAsHeader(std::string_view line, uint64_t number, const HeaderTest& test)
{
    Header best;
    for (const char separator : {',', ';', '\t', '|'})
    {
        Header header{SplitHeader(line, separator),
                      separator,
                      number,
                      LooksLikeComment(TrimCell(line))};
        header.match = test(header.cells);
        if (header.Beats(best))
        {
            best = std::move(header);
        }
    }
    return best;
}

/// Whether a line above the header is a request and not a title, as after sorting a whole file.
bool
LooksLikeData(std::string_view line, const Header& split)
{
    const auto isNumber = [](const std::string& cell) {
        return !cell.empty() && cell.find_first_not_of("0123456789.") == std::string::npos;
    };
    return !LooksLikeComment(line) &&
           (line.back() == '}' || line.find("\":") != std::string_view::npos ||
            std::count_if(split.cells.begin(), split.cells.end(), isNumber) >= 2);
}

bool
OpensJson(std::string_view line)
{
    if (line.front() == '[')
    {
        line = TrimCell(line.substr(1));
    }
    return line.empty() || line.front() == '{';
}

} // namespace

std::string_view
TrimCell(std::string_view text)
{
    constexpr std::string_view NO_BREAK = "\xc2\xa0";
    const auto isBlank = [](char c) { return c == ' ' || c == '\t'; };
    while (!text.empty() && (isBlank(text.front()) || boost::starts_with(text, NO_BREAK)))
    {
        text.remove_prefix(isBlank(text.front()) ? 1 : NO_BREAK.size());
    }
    while (!text.empty() && (isBlank(text.back()) || boost::ends_with(text, NO_BREAK)))
    {
        text.remove_suffix(isBlank(text.back()) ? 1 : NO_BREAK.size());
    }
    return text;
}

bool
LooksLikeComment(std::string_view line)
{
    return line.substr(0, 1) == "#" || line.substr(0, 2) == "//";
}

std::unique_ptr<RecordReader>
OpenRecords(LineReader& lines, const HeaderTest& test)
{
    Header best;
    uint64_t firstData = 0;
    bool empty = true;
    for (std::string_view line; lines.GetNumber() <= MAX_LINES_ABOVE_HEADER && lines.Next(line);)
    {
        const auto text = TrimCell(line);
        if (text.empty())
        {
            continue;
        }
        empty = false;
        const bool found = best.match == HeaderMatch::COMPLETE;
        if (!found && OpensJson(text))
        {
            if (firstData > 0)
            {
                lines.Refuse(firstData, 1, "a JSON record must begin with {");
            }
            lines.PutBack();
            return ReadJsonRecords(lines);
        }
        auto header = ReadAsHeader(line, lines.GetNumber(), test);
        // A comment that lists the columns also looks like a header, so take the last of several.
        if (found && header.match != HeaderMatch::COMPLETE &&
            !(best.commented && text.substr(0, 2) == "# "))
        {
            lines.PutBack();
            break;
        }
        if (firstData == 0 && header.match != HeaderMatch::COMPLETE && LooksLikeData(text, header))
        {
            firstData = lines.GetNumber();
        }
        if (header.match == HeaderMatch::COMPLETE || header.Beats(best))
        {
            best = std::move(header);
        }
    }
    if (empty)
    {
        lines.Refuse(1, 1, "the file is empty");
    }
    if (firstData > 0 && best.match == HeaderMatch::COMPLETE)
    {
        lines.Refuse(firstData,
                     1,
                     "this looks like a request, but the header comes only on line " +
                         std::to_string(best.line) +
                         ": move the header up, or put # before this line");
    }
    return ReadCsvRecords(lines, std::move(best.cells), best.separator, best.line);
}

} // namespace ns3::llm
