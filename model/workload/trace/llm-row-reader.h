// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ROW_READER_H
#define LLM_ROW_READER_H

#include "llm-export-header.h"
#include "llm-field-reader.h"
#include "llm-trace-layout.h"

#include "ns3/llm-request.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace ns3::llm
{

/// A trace, and what the user says about it.
struct TraceFile
{
    std::string path;
    TraceOptions options;
};

/// One request of a trace. It holds no ns3::Time, which is slow to make before the run.
struct TraceRow
{
    int64_t timeNs{0};
    uint64_t position{0}; //!< Among the file's rows, from 0
    uint64_t tieBreak{0}; //!< Orders rows with the same time
    uint32_t promptTokens{0};
    uint32_t outputTokens{0};
    uint32_t maxTokens{0};
    int32_t priority{0};
    std::optional<uint32_t> clientName; //!< The place of its name in order of appearance
    std::string id;
    std::shared_ptr<const LlmRequestClass> requestClass;
    std::vector<LlmSegment> segments;
    std::optional<uint64_t> conversation;
    uint32_t turn{0};

    // Only in exports.
    std::optional<uint32_t> loop;
    bool follows{false}; //!< It waits for the reply to the row before
    int64_t thinkNs{0};
};

/// Reads a trace's requests in the order of the file, and checks each.
///
/// It stacks four readers: LineReader gives lines, RecordReader makes them labelled texts,
/// TraceLayout says which label holds which field, and FieldReader converts a field's text.
///
/// Invariants:
/// - A row that it gives has from 1 to LlmRequest::MAX_TOKENS prompt and output tokens.
/// - Positions count skipped rows too, so a request's default id does not depend on them.
/// - Two readers of one file give the same rows, with the same clientName for each client.
class RowReader
{
  public:
    /// Rows that were skipped or look wrong.
    struct RowCounts
    {
        uint64_t noOutput{0};
        uint64_t retries{0};
        uint64_t noPrompt{0};
        uint64_t fewIds{0};
    };

    /// Reads as far as it takes to know the format.
    explicit RowReader(const TraceFile& file);

    RowReader(const RowReader&) = delete;
    RowReader& operator=(const RowReader&) = delete;

    /// Overwrites the row; false at the end.
    bool Next(TraceRow& row);

    const TraceLayout& GetLayout() const
    {
        return m_layout;
    }

    const ExportHeader& GetExportHeader() const
    {
        return m_export;
    }

    const FieldReader& GetFields() const
    {
        return *m_fields;
    }

    const RowCounts& GetRowCounts() const
    {
        return m_rowCounts;
    }

    /// The names of clients so far, and their places in order of appearance.
    const std::unordered_map<std::string, uint32_t>& GetClientNames() const
    {
        return m_clientNames;
    }

    /// Throws an LlmError about the file as a whole, at the last line read.
    [[noreturn]] void Refuse(const std::string& problem) const;

  private:
    void Recognize(const TraceOptions& options);

    /// False for a row that is no request.
    bool Read(TraceRow& row);
    void ReadTiming(TraceRow& row);
    void ReadLabels(TraceRow& row);
    void ReadClient(TraceRow& row);
    void ReadClass(TraceRow& row);
    void ReadSegments(TraceRow& row);
    void ReadExportedSegments(TraceRow& row);
    std::string_view GetUserText(TraceField field) const;

    LineReader m_lines;
    std::unique_ptr<RecordReader> m_records;
    bool m_hasRecord{false}; //!< One has been read and not yet given out
    TraceLayout m_layout;
    ExportHeader m_export;
    std::optional<FieldReader> m_fields;
    uint64_t m_position{0};
    uint32_t m_turns{0}; //!< Of the present conversation of an export
    RowCounts m_rowCounts;
    std::unordered_map<std::string, uint32_t> m_clientNames;
    std::map<std::pair<std::string, std::string>, std::shared_ptr<const LlmRequestClass>> m_classes;
    std::vector<uint64_t> m_ids;
};

} // namespace ns3::llm

#endif // LLM_ROW_READER_H
