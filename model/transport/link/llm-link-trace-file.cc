// SPDX-License-Identifier: GPL-2.0-only

#include "llm-link-trace-file.h"

#include "../../io/llm-csv-row.h"
#include "../../io/llm-table-file.h"
#include "../../io/llm-text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace ns3::llm
{

namespace
{

using Steps = std::vector<LinkTrace::Step>;

constexpr std::size_t MOST_STEPS = 4'000'000;
constexpr uint64_t MOST_MAHIMAHI_LINES = 100'000'000;
constexpr uint64_t LATEST_SECOND = 100'000'000;
constexpr double LATEST_FIRST_SECOND = 86'400;
constexpr double MOST_MBPS = 1e7;
constexpr double MOST_DELAY_MS = 1e7;

/// An IP packet of 1500 bytes in a millisecond. With no room for PPP's header it would need two
/// chances.
constexpr double MAHIMAHI_BIT_RATE = 1502 * 8 * 1000;

/// A link that stands still has this rate, so that nobody divides by 0.
constexpr double LEAST_BIT_RATE = 1;

constexpr std::array COLUMNS{"time_s", "rate_mbps", "delay_ms", "loss"};

/// The next line that is neither blank nor a comment, trimmed.
bool
NextEntry(LineReader& lines, std::string_view& entry)
{
    while (lines.Next(entry))
    {
        entry = TrimCell(entry);
        if (!entry.empty() && !LooksLikeComment(entry))
        {
            return true;
        }
    }
    return false;
}

/// Mahimahi's format has a line for each chance to send a packet, with its millisecond.
class MahimahiReader
{
  public:
    explicit MahimahiReader(LineReader& lines)
        : m_lines(lines)
    {
    }

    std::shared_ptr<const LinkTrace> Read()
    {
        uint64_t last = 0;
        uint64_t packets = 0;
        for (std::string_view entry; NextEntry(m_lines, entry); ++packets)
        {
            const uint64_t time = ParseMillisecond(entry, last);
            if (time > last)
            {
                AddMillisecond(std::exchange(last, time), std::exchange(packets, 0));
            }
        }
        if (last == 0)
        {
            Refuse("a Mahimahi trace repeats at its last time, which must be above 0");
        }
        // Time 0 of one round is the last time of the round before.
        AddMillisecond(last, packets + m_packetsAtZero);
        return std::make_shared<LinkTrace>(std::move(m_steps), m_end * m_millisecond);
    }

  private:
    uint64_t ParseMillisecond(std::string_view entry, uint64_t last) const
    {
        uint64_t time = 0;
        const auto [end, error] = std::from_chars(entry.data(), entry.data() + entry.size(), time);
        if (error != std::errc() || end != entry.data() + entry.size() ||
            time > LATEST_SECOND * 1000)
        {
            Refuse(Quote(entry) + " is not a whole number of milliseconds up to 1e11, as each "
                                  "line of a Mahimahi trace must be");
        }
        if (time < last)
        {
            Refuse(Quote(entry) + " is earlier than the line before");
        }
        if (m_lines.GetNumber() > MOST_MAHIMAHI_LINES || m_steps.size() > MOST_STEPS)
        {
            Refuse("a Mahimahi trace may have " + std::to_string(MOST_MAHIMAHI_LINES) +
                   " lines and " + std::to_string(MOST_STEPS) + " changes of rate");
        }
        return time;
    }

    /// The packets leave in the millisecond that ends at `time`; before it, the link stands still.
    void AddMillisecond(int64_t time, uint64_t packets)
    {
        if (time == 0)
        {
            m_packetsAtZero = packets;
            return;
        }
        if (m_end < time - 1)
        {
            AddStep(m_end, LEAST_BIT_RATE);
        }
        AddStep(time - 1, packets * MAHIMAHI_BIT_RATE);
        m_end = time;
    }

    void AddStep(int64_t time, double bitRate)
    {
        if (m_steps.empty() || m_steps.back().state.bitRate != bitRate)
        {
            m_steps.push_back({time * m_millisecond, {bitRate, std::nullopt}});
        }
    }

    [[noreturn]] void Refuse(const std::string& problem) const
    {
        m_lines.Refuse(m_lines.GetNumber(), 1, problem);
    }

    LineReader& m_lines;
    const int64_t m_millisecond{MilliSeconds(1).GetTimeStep()};
    Steps m_steps;
    uint64_t m_packetsAtZero{0};
    int64_t m_end{0}; //!< Of the last step, in milliseconds
};

bool
IsLinkColumn(const std::string& label)
{
    return std::any_of(COLUMNS.begin(), COLUMNS.end(), [&](const char* name) {
        return SimplifyName(label) == SimplifyName(name);
    });
}

/// A column under a slightly wrong name would otherwise be lost, or read in the wrong unit.
void
CheckLinkColumns(LineReader& lines, const std::string& path)
{
    const auto records = OpenRecords(lines, [](const std::vector<std::string>& cells) {
        return std::any_of(cells.begin(), cells.end(), IsLinkColumn) ? HeaderMatch::COMPLETE
                                                                     : HeaderMatch::NONE;
    });
    const auto& labels = records->Get().labels;
    if (std::none_of(labels.begin(), labels.end(), IsLinkColumn))
    {
        throw LlmError(path + ": a link trace needs the header time_s,rate_mbps, or Mahimahi's "
                              "format of one whole number a line");
    }
    for (const auto& label : labels)
    {
        if (!IsLinkColumn(label))
        {
            LlmWarn(path + ": the column " + Quote(label) +
                    " is not read; a link trace has time_s, rate_mbps, delay_ms and loss");
        }
        else if (label.find('%') != std::string::npos)
        {
            throw LlmError(path + ": the column " + Quote(label) +
                           " is in percent; give loss as a chance from 0 to 1");
        }
    }
}

double
GetUpTo(TableFile& file, std::size_t column, double most)
{
    const double number = file.GetNonNegative(column);
    if (number > most)
    {
        file.Refuse(column, "is above the limit of " + FormatNumber(most));
    }
    return number;
}

Steps
ReadLinkRows(const std::string& path)
{
    TableFile file(path, "time_s");
    const auto findOptional = [&](const char* name) {
        return file.HasColumn(name) ? file.GetColumn(name) : std::string::npos;
    };
    const auto time = file.GetColumn("time_s");
    const auto rate = file.GetColumn("rate_mbps");
    const auto delay = findOptional("delay_ms");
    const auto loss = findOptional("loss");
    const double second = Seconds(1).GetDouble();

    Steps steps;
    while (file.Next())
    {
        if (steps.empty() && file.GetNumber(time) > LATEST_FIRST_SECOND)
        {
            file.Refuse(time, "is over a day; count the times from the start of the run");
        }
        LinkTrace::Step step{std::llround(GetUpTo(file, time, LATEST_SECOND) * second), {}};
        if (!steps.empty() && step.start <= steps.back().start)
        {
            file.Refuse(time, "is not later than the row before");
        }
        if (steps.size() == MOST_STEPS)
        {
            file.Refuse(time, "is past the limit of " + std::to_string(MOST_STEPS) + " rows");
        }
        const double mbps = GetUpTo(file, rate, MOST_MBPS);
        step.state.down = mbps == 0;
        step.state.bitRate = std::max(LEAST_BIT_RATE, mbps * 1e6);
        if (delay != std::string::npos)
        {
            step.state.delay = std::llround(GetUpTo(file, delay, MOST_DELAY_MS) * second / 1000);
        }
        step.state.loss = loss != std::string::npos ? GetUpTo(file, loss, 1) : 0;
        steps.push_back(step);
    }
    if (steps.empty())
    {
        throw LlmError(path + ": the link trace has no rows");
    }
    return steps;
}

/// A link that is down sends at the rate that it will have next, and loses what it sends.
void
FillOutageRates(Steps& steps)
{
    const auto lastUp =
        std::find_if(steps.rbegin(), steps.rend(), [](auto& step) { return !step.state.down; });
    auto rate = lastUp == steps.rend() ? MOST_MBPS * 1e6 : *lastUp->state.bitRate;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
    {
        rate = step->state.down ? rate : *step->state.bitRate;
        step->state.bitRate = rate;
    }
}

void
ShortenDelays(Steps& steps, int64_t by, const std::string& path)
{
    bool raised = false;
    for (auto& step : steps)
    {
        if (auto& delay = step.state.delay)
        {
            raised |= *delay < by;
            delay = std::max<int64_t>(0, *delay - by);
        }
    }
    if (raised)
    {
        LlmWarn(path + ": a delay is below that of the fabric, and was raised to it");
    }
}

} // namespace

std::shared_ptr<const LinkTrace>
ReadLinkTrace(const std::string& path, Time period, Time delayElsewhere)
{
    LineReader lines(path);
    if (std::string_view entry;
        NextEntry(lines, entry) && entry.find_first_not_of("0123456789") == entry.npos)
    {
        if (!period.IsZero())
        {
            LlmWarn(path + ": a Mahimahi trace repeats at its last time, whatever period is set");
        }
        lines.PutBack();
        return MahimahiReader(lines).Read();
    }
    LineReader header(path);
    CheckLinkColumns(header, path);

    auto steps = ReadLinkRows(path);
    if (!period.IsZero() && period.GetTimeStep() <= steps.back().start)
    {
        throw LlmError(path + ": the period must be longer than the last row's time, " +
                       FormatNumber(Time(steps.back().start).GetSeconds()) + " s");
    }
    if (period.IsZero() && steps.back().state.down)
    {
        LlmWarn(path + ": the last row has a rate of 0, so the link stays down from then on");
    }
    steps.front().start = 0;
    FillOutageRates(steps);
    ShortenDelays(steps, delayElsewhere.GetTimeStep(), path);
    return std::make_shared<LinkTrace>(std::move(steps), period.GetTimeStep());
}

} // namespace ns3::llm
