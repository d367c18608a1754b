// SPDX-License-Identifier: GPL-2.0-only

#include "llm-trace-scan.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <tuple>
#include <utility>

namespace ns3::llm
{

namespace
{

/// Small numbers stay as they are. Names, and numbers too sparse to be anything else, are numbered
/// in sorted order, which does not depend on the order of the rows.
void
NumberClients(TraceScan& scan, const std::unordered_map<std::string, uint32_t>& names)
{
    const uint64_t limit = std::max<uint64_t>(10'000, 10 * names.size());
    auto& numbers = scan.clientNumbers;
    numbers.resize(names.size());
    std::vector<std::tuple<std::size_t, std::string_view, uint32_t>> sorted;
    for (const auto& [name, place] : names)
    {
        const auto [end, error] =
            std::from_chars(name.data(), name.data() + name.size(), numbers[place]);
        const bool tooHigh =
            numbers[place] >= limit && scan.layout.origin == TraceLayout::Origin::FOREIGN;
        scan.clientsRenumbered = scan.clientsRenumbered || error != std::errc() ||
                                 end != name.data() + name.size() || tooHigh ||
                                 numbers[place] == std::numeric_limits<uint32_t>::max();
        sorted.emplace_back(name.size(), name, place);
    }
    if (scan.clientsRenumbered)
    {
        std::sort(sorted.begin(), sorted.end());
        for (uint32_t i = 0; i < sorted.size(); ++i)
        {
            numbers[std::get<uint32_t>(sorted[i])] = i;
        }
    }
    scan.clients =
        std::max(scan.exportHeader.clients,
                 numbers.empty() ? 0 : *std::max_element(numbers.begin(), numbers.end()) + 1);
}

/// Follows the times of the rows.
class TimeScan
{
  public:
    TimeScan(TraceScan& scan, const RowReader& reader)
        : m_scan(scan),
          m_reader(reader)
    {
    }

    void Add(const TraceRow& row)
    {
        if (std::exchange(m_first, false))
        {
            m_previous = {row.timeNs, row.tieBreak};
            m_scan.firstNs = m_scan.lastNs = row.timeNs;
        }
        m_scan.firstNs = std::min(m_scan.firstNs, row.timeNs);
        m_scan.lastNs = std::max(m_scan.lastNs, row.timeNs);
        if (static_cast<double>(m_scan.lastNs) - static_cast<double>(m_scan.firstNs) >
            MAX_NANOSECONDS)
        {
            m_reader.GetFields().Refuse(
                ARRIVAL,
                "makes the trace span more than 31 years: check it, and --traceTimeUnit");
        }
        m_scan.latenessNs = std::max(m_scan.latenessNs, m_scan.lastNs - row.timeNs);
        const std::pair key(row.timeNs, row.tieBreak);
        m_scan.sorted = m_scan.sorted && key >= m_previous;
        m_previous = key;
    }

  private:
    TraceScan& m_scan;
    const RowReader& m_reader;
    bool m_first{true};
    std::pair<int64_t, uint64_t> m_previous;
};

} // namespace

TraceScan
TraceScan::Run(const TraceFile& file)
{
    RowReader reader(file);
    TraceScan scan;
    scan.file = file;
    scan.layout = reader.GetLayout();
    scan.exportHeader = reader.GetExportHeader();
    TimeScan times(scan, reader);
    for (TraceRow row; reader.Next(row) && !reader.GetFields().GetCorrectedDateOrder();)
    {
        ++scan.requests;
        scan.promptTokens += row.promptTokens;
        scan.outputTokens += row.outputTokens;
        scan.hasConversations = scan.hasConversations || row.follows;
        if (!row.follows && !row.loop)
        {
            times.Add(row);
        }
        if (!scan.sorted && scan.layout.origin == TraceLayout::Origin::EXPORT)
        {
            reader.GetFields().Refuse(ARRIVAL, "is out of order, which an export may not be");
        }
    }
    if (const auto order = reader.GetFields().GetCorrectedDateOrder())
    {
        scan.file.options.dateOrder = *order;
        return Run(scan.file);
    }
    scan.oddities = reader.GetOddities();
    if (scan.requests == 0)
    {
        reader.Refuse(scan.oddities.noOutput > 0
                          ? "the file has no request: every row has 0 output tokens"
                          : "the file has no request");
    }
    reader.GetFields().CheckSettled();
    scan.timeUnit = reader.GetFields().GetTimeUnit();
    NumberClients(scan, reader.GetClientNames());
    return scan;
}

} // namespace ns3::llm
