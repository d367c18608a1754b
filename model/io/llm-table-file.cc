// SPDX-License-Identifier: GPL-2.0-only

#include "llm-table-file.h"

#include "llm-text.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <cmath>

namespace ns3::llm
{

namespace
{

std::vector<std::string>
SimplifyNames(std::vector<std::string> names)
{
    std::transform(names.begin(), names.end(), names.begin(), SimplifyName);
    return names;
}

} // namespace

TableFile::TableFile(const std::string& path, const std::string& key)
    : m_lines(path),
      m_records(OpenRecords(m_lines,
                            [name = SimplifyName(key)](const std::vector<std::string>& cells) {
                                const auto names = SimplifyNames(cells);
                                return std::count(names.begin(), names.end(), name) > 0
                                           ? HeaderMatch::COMPLETE
                                           : HeaderMatch::NONE;
                            })),
      m_numbers(0, m_records->GetSyntax() == Syntax::COMMAS),
      m_names(SimplifyNames(m_records->Get().labels)),
      m_headerLine(m_records->Get().line)
{
    if (m_records->GetSyntax() == Syntax::JSON)
    {
        m_lines.Refuse(m_lines.GetNumber(), 1, "a CSV table is needed here, not JSON records");
    }
}

bool
TableFile::HasColumn(const std::string& name) const
{
    return std::count(m_names.begin(), m_names.end(), SimplifyName(name)) > 0;
}

size_t
TableFile::GetColumn(const std::string& name) const
{
    const auto simple = SimplifyName(name);
    if (std::count(m_names.begin(), m_names.end(), simple) != 1)
    {
        m_lines.Refuse(m_headerLine, 1, "the header needs exactly one column named " + name);
    }
    return std::find(m_names.begin(), m_names.end(), simple) - m_names.begin();
}

bool
TableFile::Next()
{
    const bool more = m_records->Next();
    if (!more && !m_numbers.IsSettled())
    {
        throw LlmError(m_firstAmbiguousNumber +
                       " may have a decimal mark or a thousands separator; save the file with "
                       "commas between columns and decimal points");
    }
    return more;
}

std::string_view
TableFile::GetText(size_t column) const
{
    return m_records->Get().values[column];
}

double
TableFile::GetNumber(size_t column)
{
    const auto billionths = m_numbers.Read(GetText(column), 9);
    if (!billionths || billionths->overflows)
    {
        Refuse(column, billionths ? "is too large" : "is not a number");
    }
    if (m_numbers.WasAmbiguous() && m_firstAmbiguousNumber.empty())
    {
        m_firstAmbiguousNumber = DescribeCell(column);
    }
    return static_cast<double>(billionths->magnitude) / (billionths->negative ? -1e9 : 1e9);
}

double
TableFile::GetNonNegative(size_t column)
{
    const double number = GetNumber(column);
    if (number < 0)
    {
        Refuse(column, "is negative");
    }
    return number;
}

uint32_t
TableFile::GetCount(size_t column)
{
    const double number = GetNonNegative(column);
    if (number > 1e8 || number != std::floor(number))
    {
        Refuse(column, "is not a whole number up to 100 million");
    }
    return static_cast<uint32_t>(number);
}

std::string
TableFile::DescribeCell(size_t column) const
{
    const auto& record = m_records->Get();
    return m_lines.Locate(record.line, record.labels[column]) + Quote(GetText(column));
}

void
TableFile::Refuse(size_t column, const std::string& problem) const
{
    throw LlmError(DescribeCell(column) + " " + problem);
}

} // namespace ns3::llm
