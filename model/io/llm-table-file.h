// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TABLE_FILE_H
#define LLM_TABLE_FILE_H

#include "llm-number-reader.h"
#include "llm-record-reader.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ns3::llm
{

/// A CSV file with named columns, in any of the dialects that a trace may have. Errors are
/// LlmErrors that name the file, line and column.
class TableFile
{
  public:
    /// The header is the line that names the column `key`.
    TableFile(const std::string& path, const std::string& key);

    bool HasColumn(const std::string& name) const;

    /// The position of a column that must be there.
    size_t GetColumn(const std::string& name) const;

    /// Moves to the next row; false at the end.
    bool Next();

    std::string_view GetText(size_t column) const;
    double GetNumber(size_t column);
    double GetNonNegative(size_t column);
    uint32_t GetCount(size_t column);

    [[noreturn]] void Refuse(size_t column, const std::string& problem) const;

  private:
    std::string DescribeCell(size_t column) const;

    LineReader m_lines;
    std::unique_ptr<RecordReader> m_records;
    NumberReader m_numbers;
    std::vector<std::string> m_names; ///< Of the columns, simplified
    uint64_t m_headerLine;
    std::string m_firstAmbiguousNumber; ///< With its place
};

/// Adds the present row's value to a map. Refuses a key that an earlier row gave another value.
template <typename Map>
void
AddSample(Map& samples,
          const typename Map::key_type& key,
          double value,
          const TableFile& file,
          size_t column)
{
    if (samples.emplace_hint(samples.end(), key, value)->second != value)
    {
        file.Refuse(column, "contradicts an earlier row with the same keys");
    }
}

} // namespace ns3::llm

#endif // LLM_TABLE_FILE_H
