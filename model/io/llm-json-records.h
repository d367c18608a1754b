// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_JSON_RECORDS_H
#define LLM_JSON_RECORDS_H

#include "llm-record-reader.h"

namespace ns3::llm
{

/// Reads JSON Lines, or one JSON array of objects. A nested member is labelled "outer.inner".
std::unique_ptr<RecordReader> ReadJsonRecords(LineReader& lines);

} // namespace ns3::llm

#endif // LLM_JSON_RECORDS_H
