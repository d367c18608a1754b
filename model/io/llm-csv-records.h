// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CSV_RECORDS_H
#define LLM_CSV_RECORDS_H

#include "llm-record-reader.h"

namespace ns3::llm
{

/// The cells of a line that may be a header; none if it is not valid CSV.
std::vector<std::string> SplitHeader(std::string_view line, char separator);

/// Reads the rows below a header, with RFC 4180's quotes. (ns-3's CsvReader cuts a row at any #
/// and knows no line break within quotes; Boost's tokenizer knows no doubled quote.)
std::unique_ptr<RecordReader> ReadCsvRecords(LineReader& lines,
                                             std::vector<std::string> header,
                                             char separator,
                                             uint64_t headerLine);

} // namespace ns3::llm

#endif // LLM_CSV_RECORDS_H
