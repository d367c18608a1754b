// SPDX-License-Identifier: GPL-2.0-only

#include "llm-row-reader.h"

#include "llm-block-ids.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

namespace ns3::llm
{

namespace
{

constexpr uint64_t MAX_32 = std::numeric_limits<uint32_t>::max();
constexpr uint64_t MAX_64 = std::numeric_limits<uint64_t>::max();
constexpr std::size_t MAX_CLASSES = 10'000;
constexpr std::size_t MAX_TEXT_BYTES = 4096;
constexpr uint32_t TOKEN_ID_BLOCK = 16;

} // namespace

RowReader::RowReader(const TraceFile& file)
    : m_lines(file.path),
      m_records(OpenRecords(m_lines, [&file](const auto& cells) {
          return TraceLayout::MatchHeader(cells, file.options);
      }))
{
    if (m_records->GetSyntax() == Syntax::JSON)
    {
        m_hasRecord = m_records->Next();
        if (!m_hasRecord)
        {
            Refuse("the file has no request");
        }
    }
    try
    {
        Recognize(file.options);
    }
    catch (const LlmError& error)
    {
        m_lines.Refuse(m_records->Get().line, 1, error.what());
    }
    m_fields.emplace(m_lines, *m_records, m_layout, file.options);
}

void
RowReader::Recognize(const TraceOptions& options)
{
    if (auto header = ExportHeader::Read(m_records->Get()))
    {
        const auto& columns = options.columns;
        if (options.timeExponent ||
            std::any_of(columns.begin(), columns.end(), [](const auto& label) {
                return label.has_value();
            }))
        {
            throw LlmError("an export takes neither ns3::LlmTraceWorkload::Columns nor "
                           "ns3::LlmTraceWorkload::TimeUnit");
        }
        m_export = std::move(*header);
        m_layout = TraceLayout::ForExport();
        m_hasRecord = false;
        return;
    }
    m_layout = TraceLayout::Recognize(m_records->Get().labels, m_records->GetSyntax(), options);
    if (m_layout.origin == TraceLayout::Origin::RESULTS)
    {
        m_records->ExpectOnlyRows();
    }
}

bool
RowReader::Next(TraceRow& row)
{
    while (std::exchange(m_hasRecord, false) || m_records->Next())
    {
        if (m_records->Get().newLabels)
        {
            m_fields->Bind();
        }
        row.position = m_position++;
        if (Read(row))
        {
            return true;
        }
    }
    return false;
}

bool
RowReader::Read(TraceRow& row)
{
    auto& fields = *m_fields;
    ReadTiming(row);
    row.promptTokens =
        static_cast<uint32_t>(fields.GetCount(PROMPT_TOKENS, LlmRequest::MAX_TOKENS));
    row.outputTokens =
        static_cast<uint32_t>(fields.GetCount(OUTPUT_TOKENS, LlmRequest::MAX_TOKENS));
    if (row.outputTokens == 0)
    {
        if (m_layout.origin == TraceLayout::Origin::EXPORT)
        {
            fields.Refuse(OUTPUT_TOKENS, "must be at least 1 in an export");
        }
        ++m_rowCounts.noOutput;
        return false;
    }
    if (fields.Has(ATTEMPT) && fields.GetCount(ATTEMPT, MAX_64) > 1)
    {
        ++m_rowCounts.retries;
        return false;
    }
    if (row.promptTokens == 0)
    {
        ++m_rowCounts.noPrompt;
        row.promptTokens = 1;
    }
    row.maxTokens = fields.Has(MAX_TOKENS)
                        ? static_cast<uint32_t>(fields.GetCount(MAX_TOKENS, LlmRequest::MAX_TOKENS))
                        : 0;
    if (row.maxTokens > 0 && row.maxTokens < row.outputTokens)
    {
        fields.Refuse(
            MAX_TOKENS,
            "is less than the " + std::to_string(row.outputTokens) +
                " output tokens; ns3::LlmTraceWorkload::Columns=max_tokens: ignores the column");
    }
    ReadLabels(row);
    ReadClient(row);
    ReadClass(row);
    ReadSegments(row);
    return true;
}

void
RowReader::ReadTiming(TraceRow& row)
{
    auto& fields = *m_fields;
    row.follows = fields.Has(FOLLOWS) && fields.GetCount(FOLLOWS, 1) == 1;
    m_turns = row.follows ? m_turns + 1 : 1;
    if (row.follows && (row.position == 0 || m_turns > MAX_TURNS))
    {
        fields.Refuse(FOLLOWS,
                      "needs a row before it, and at most " + std::to_string(MAX_TURNS) + " turns");
    }
    row.loop.reset();
    if (fields.Has(LOOP))
    {
        row.loop = static_cast<uint32_t>(fields.GetCount(LOOP, MAX_32));
        if (*row.loop >= m_export.loops.size())
        {
            fields.Refuse(LOOP, "is no closed loop of the first line");
        }
    }
    row.thinkNs = fields.Has(THINK_NS)
                      ? static_cast<int64_t>(
                            fields.GetCount(THINK_NS, static_cast<uint64_t>(MAX_NANOSECONDS)))
                      : 0;
    row.timeNs =
        m_layout.keys[ARRIVAL].empty() || row.follows || row.loop ? 0 : fields.GetArrival();
}

std::string_view
RowReader::GetUserText(TraceField field) const
{
    auto text = m_fields->GetText(field);
    if (text.size() > MAX_TEXT_BYTES)
    {
        m_fields->Refuse(field,
                         "is longer than the limit of " + std::to_string(MAX_TEXT_BYTES) +
                             " bytes");
    }
    // Result files put an apostrophe before what a spreadsheet would take for a formula.
    if (m_layout.origin == TraceLayout::Origin::RESULTS)
    {
        const auto first = text.find_first_not_of('\'');
        text.remove_prefix(
            first > 0 && first < text.size() && first == text.find_first_of("=+-@\t\r\n") ? 1 : 0);
    }
    return text;
}

void
RowReader::ReadLabels(TraceRow& row)
{
    auto& fields = *m_fields;
    row.id = GetUserText(REQUEST_ID);
    row.priority = fields.Has(PRIORITY) ? fields.GetInteger(PRIORITY) : 0;
    row.conversation = fields.Has(CONVERSATION)
                           ? std::optional(fields.GetCount(CONVERSATION, MAX_64))
                           : std::nullopt;
    row.turn = fields.Has(TURN) ? static_cast<uint32_t>(fields.GetCount(TURN, MAX_32)) : 0;
    row.tieBreak = row.position;
    // requests.csv is in order of completion. Its index, or else its id, gives the order in which
    // simultaneous requests were sent.
    if (fields.Has(INDEX))
    {
        row.tieBreak = fields.GetCount(INDEX, MAX_64);
    }
    else if (m_layout.origin == TraceLayout::Origin::RESULTS)
    {
        std::from_chars(row.id.data(), row.id.data() + row.id.size(), row.tieBreak);
    }
}

void
RowReader::ReadClient(TraceRow& row)
{
    row.clientName.reset();
    if (m_fields->Has(CLIENT))
    {
        // Numbers are normalised, so that 7 and 7.0 are one client. Long digit strings are names.
        const auto text = GetUserText(CLIENT);
        constexpr std::size_t LONGEST_NUMBER = 18;
        const bool isNumber = text.find_first_of("eE") == std::string_view::npos &&
                              text.size() <= LONGEST_NUMBER && m_fields->IsNumber(CLIENT);
        const auto name =
            isNumber ? std::to_string(m_fields->GetCount(CLIENT, MAX_64)) : std::string(text);
        row.clientName = m_clientNames.try_emplace(name, m_clientNames.size()).first->second;
    }
}

void
RowReader::ReadClass(TraceRow& row)
{
    if (!m_fields->Has(CLASS_NAME) && !m_fields->Has(SLO))
    {
        row.requestClass = nullptr;
        return;
    }
    const std::pair<std::string, std::string> key(GetUserText(CLASS_NAME), GetUserText(SLO));
    auto& known = m_classes[key];
    if (m_classes.size() > MAX_CLASSES)
    {
        m_fields->Refuse(CLASS_NAME,
                         "is beyond the limit of " + std::to_string(MAX_CLASSES) +
                             " classes; ns3::LlmTraceWorkload::Columns=class: ignores the column");
    }
    try
    {
        known = known ? known
                      : std::make_shared<LlmRequestClass>(
                            LlmRequestClass{key.first, LlmSlo::Parse(key.second)});
    }
    catch (const LlmError&)
    {
        m_fields->Refuse(SLO, "is not an SLO such as ttft:500ms,tpot:50ms");
    }
    row.requestClass = known;
}

void
RowReader::ReadSegments(TraceRow& row)
{
    row.segments.clear();
    const auto field = m_fields->Has(SEGMENT_IDS) ? SEGMENT_IDS
                       : m_fields->Has(HASH_IDS)  ? HASH_IDS
                                                  : TOKEN_IDS;
    if (!m_fields->Has(field))
    {
        return;
    }
    try
    {
        ReadIdList(m_fields->GetText(field), m_ids);
        if (field == SEGMENT_IDS)
        {
            ReadExportedSegments(row);
            return;
        }
        const auto blockSize = m_layout.blockSize;
        row.segments = field == HASH_IDS ? SegmentBlocks(m_ids, blockSize, row.promptTokens)
                                         : SegmentTokens(m_ids,
                                                         blockSize > 0 ? blockSize : TOKEN_ID_BLOCK,
                                                         row.promptTokens);
        const bool few =
            !m_ids.empty() && m_ids.size() < row.promptTokens / (field == HASH_IDS ? blockSize : 1);
        m_rowCounts.fewIds += few ? 1 : 0;
    }
    catch (const LlmError& error)
    {
        m_fields->Refuse(field, error.what());
    }
}

void
RowReader::ReadExportedSegments(TraceRow& row)
{
    std::vector<uint64_t> lengths;
    ReadIdList(m_fields->GetText(SEGMENT_TOKENS), lengths);
    const auto isBad = [](uint64_t tokens) {
        return tokens == 0 || tokens > 2 * uint64_t{LlmRequest::MAX_TOKENS};
    };
    if (lengths.size() != m_ids.size() || std::any_of(lengths.begin(), lengths.end(), isBad))
    {
        throw LlmError("needs as many segment_tokens, each a valid length");
    }
    for (std::size_t i = 0; i < lengths.size(); ++i)
    {
        row.segments.push_back({m_ids[i], static_cast<uint32_t>(lengths[i])});
    }
}

void
RowReader::Refuse(const std::string& problem) const
{
    m_lines.Refuse(std::max<uint64_t>(m_lines.GetNumber(), 1), 1, problem);
}

} // namespace ns3::llm
