// SPDX-License-Identifier: GPL-2.0-only

#include "llm-trace-layout.h"

#include "ns3/llm-error.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

struct Format
{
    const char* name;
    const char* prompt;
    const char* output;
    const char* arrival;
    std::optional<int> timeExponent;
    const char* requiredKey; //!< A further key that it must have, if any
    uint32_t blockSize;
};

constexpr int SECONDS = 9;
constexpr int MILLISECONDS = 6;
constexpr const char* RESULTS = "requests.csv";
constexpr std::string_view MOONCAKE = "Mooncake";

/// Of formats with the same lengths, the first that fits is taken.
constexpr std::array<Format, 9> FORMATS{{
    {RESULTS, "prompttokens", "outputtokens", "sents", SECONDS, "sents", 0},
    {"standard", "prompttokens", "outputtokens", "", {}, "", 0},
    {"Azure", "contexttokens", "generatedtokens", "timestamp", {}, "", 0},
    {"BurstGPT", "requesttokens", "responsetokens", "timestamp", SECONDS, "", 0},
    {"Bailian", "inputlength", "outputlength", "timestamp", SECONDS, "chatid", 16},
    {"Mooncake", "inputlength", "outputlength", "timestamp", MILLISECONDS, "", 512},
    {"Vidur", "numprefilltokens", "numdecodetokens", "arrivedat", SECONDS, "", 0},
    {"Splitwise", "promptsize", "tokensize", "arrivaltimestamp", SECONDS, "", 0},
    {"LLMServingSim", "inputtoks", "outputtoks", "arrivaltimens", 0, "", 0},
}};

constexpr Format MAPPED{"mapped", "", "", "", {}, "", 0};

bool
IsWordCharacter(unsigned char c)
{
    return c >= 0x80 || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

class Labels
{
  public:
    Labels(const std::vector<std::string>& labels, const TraceOptions& options)
        : m_labels(labels),
          m_options(options)
    {
        std::transform(labels.begin(), labels.end(), std::back_inserter(m_keys), ToKey);
    }

    bool Has(std::string_view key) const
    {
        return !key.empty() && std::find(m_keys.begin(), m_keys.end(), key) != m_keys.end();
    }

    /// The key that the user gave for a field, else the fallback.
    std::string Choose(TraceField field, std::string_view fallback) const
    {
        return ToKey(m_options.columns[field] ? *m_options.columns[field] : fallback);
    }

    /// How many of the two lengths are there under a format's names or the user's.
    int CountLengths(const Format& format) const
    {
        return (Has(Choose(PROMPT_TOKENS, format.prompt)) ? 1 : 0) +
               (Has(Choose(OUTPUT_TOKENS, format.output)) ? 1 : 0);
    }

    std::string List() const
    {
        constexpr std::size_t SHOWN = 12;
        std::string text;
        for (std::size_t i = 0; i < std::min(m_labels.size(), SHOWN); ++i)
        {
            text += (i > 0 ? ", " : "") + Quote(m_labels[i]);
        }
        return m_labels.size() > SHOWN ? text + ", ..." : text;
    }

  private:
    const std::vector<std::string>& m_labels;
    const TraceOptions& m_options;
    std::vector<std::string> m_keys;
};

/// A label such as arrival_ms, "Time (s)" or sentUs, split into its key and its unit.
std::pair<std::string, std::optional<int>>
SplitUnit(std::string_view label)
{
    while (!label.empty() && !IsWordCharacter(label.back()))
    {
        label.remove_suffix(1);
    }
    const auto isLower = [](char c) { return c >= 'a' && c <= 'z'; };
    auto start = label.size();
    while (start > 0 && IsWordCharacter(label[start - 1]) &&
           !(start < label.size() && label[start] >= 'A' && label[start] <= 'Z' &&
             isLower(label[start - 1])))
    {
        --start;
    }
    const auto unit = FindTimeUnit(ToKey(label.substr(start)));
    return {ToKey(unit ? label.substr(0, start) : label), unit};
}

/// How surely a label names the time of arrival; 0 for not at all.
int
RankAsArrival(const std::string& label, const Format& format)
{
    if (const auto key = ToKey(label); !key.empty() && key == format.arrival)
    {
        return 5;
    }
    const auto [stem, unit] = SplitUnit(label);
    const auto isAmong = [&stem = stem](std::initializer_list<std::string_view> stems) {
        return std::find(stems.begin(), stems.end(), stem) != stems.end();
    };
    const int rank =
        isAmong({"arrival", "arrivals", "arrivaltime", "arrivaltimestamp", "arrivedat"}) ? 3
        : isAmong({"timestamp", "timestamps", "time", "datetime"})                       ? 1
                                                                                         : 0;
    return rank > 0 && unit ? rank + 1 : rank;
}

/// The label of the times; empty if there are none.
std::string
FindArrival(const std::vector<std::string>& labels,
            const Format& format,
            const TraceOptions& options)
{
    if (options.columns[ARRIVAL])
    {
        return *options.columns[ARRIVAL];
    }
    std::vector<std::pair<int, std::string>> ranked;
    for (const auto& label : labels)
    {
        if (const int rank = RankAsArrival(label, format); rank > 0)
        {
            ranked.emplace_back(rank, label);
        }
    }
    std::sort(ranked.rbegin(), ranked.rend());
    if (ranked.size() > 1 && ranked[0].first == ranked[1].first)
    {
        throw LlmError("both " + Quote(ranked[0].second) + " and " + Quote(ranked[1].second) +
                       " could be the time of arrival: choose with "
                       "ns3::LlmTraceWorkload::Columns=arrival:NAME");
    }
    return ranked.empty() ? "" : ranked.front().second;
}

const Format&
FindFormat(const Labels& labels, const TraceOptions& options)
{
    const bool mapped = options.columns[PROMPT_TOKENS] && options.columns[OUTPUT_TOKENS];
    const Format* found = nullptr;
    for (const auto& format : FORMATS)
    {
        // If the user names both lengths, a format fits only if it has that prompt column.
        const bool fits = labels.CountLengths(format) == 2 &&
                          (*format.requiredKey == 0 || labels.Has(format.requiredKey)) &&
                          (!mapped || labels.Choose(PROMPT_TOKENS, "") == format.prompt);
        if (fits && found && std::string_view(found->prompt) != format.prompt)
        {
            throw LlmError(std::string("the columns fit both the ") + found->name + " and the " +
                           format.name +
                           " format: choose with "
                           "ns3::LlmTraceWorkload::Columns=prompt_tokens:NAME,output_tokens:NAME");
        }
        found = fits && !found ? &format : found;
    }
    if (found || mapped)
    {
        return found ? *found : MAPPED;
    }
    const bool hasPrompt =
        std::any_of(FORMATS.begin(), FORMATS.end(), [&labels](const auto& format) {
            return labels.Has(labels.Choose(PROMPT_TOKENS, format.prompt));
        });
    throw LlmError(
        std::string("no column of a known format holds the ") +
        (hasPrompt ? "output_tokens" : "prompt_tokens") + " among " + labels.List() +
        ": name the columns in a header, or map them with "
        "ns3::LlmTraceWorkload::Columns=arrival:NAME,prompt_tokens:NAME,output_tokens:NAME");
}

} // namespace

std::string
ToKey(std::string_view label)
{
    std::string key;
    for (const char c : label)
    {
        if (IsWordCharacter(c))
        {
            key += c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
        }
    }
    return key;
}

HeaderMatch
TraceLayout::MatchHeader(const std::vector<std::string>& labels, const TraceOptions& options)
{
    const Labels keys(labels, options);
    int lengths = 0;
    for (const auto& format : FORMATS)
    {
        lengths = std::max(lengths, keys.CountLengths(format));
    }
    return lengths == 2   ? HeaderMatch::COMPLETE
           : lengths == 1 ? HeaderMatch::PARTIAL
                          : HeaderMatch::NONE;
}

TraceLayout
TraceLayout::Recognize(const std::vector<std::string>& labels,
                       Syntax syntax,
                       const TraceOptions& options)
{
    const Labels keys(labels, options);
    for (std::size_t field = 0; field < TRACE_FIELDS; ++field)
    {
        const auto& label = options.columns[field];
        const bool required = field == PROMPT_TOKENS || field == OUTPUT_TOKENS;
        if (label && (required || !label->empty()) && !keys.Has(ToKey(*label)))
        {
            throw LlmError("ns3::LlmTraceWorkload::Columns names " + Quote(*label) +
                           ", which is not among " + keys.List());
        }
    }
    const auto& format = FindFormat(keys, options);
    TraceLayout layout;
    layout.format = format.name;
    layout.origin = layout.format == RESULTS ? Origin::RESULTS : Origin::THIRD_PARTY;
    const auto known = layout.origin == Origin::RESULTS ? SLO : CONVERSATION;
    for (uint8_t field = 0; field < SLO; ++field)
    {
        layout.keys[field] =
            keys.Choose(TraceField{field}, field < known ? g_traceFieldNames[field] : "");
    }
    layout.keys[PROMPT_TOKENS] = keys.Choose(PROMPT_TOKENS, format.prompt);
    layout.keys[OUTPUT_TOKENS] = keys.Choose(OUTPUT_TOKENS, format.output);
    layout.keys[REQUEST_ID] =
        keys.Choose(REQUEST_ID, keys.Has("requestid") && !keys.Has("id") ? "requestid" : "id");
    layout.blockSize = options.blockSize > 0 ? options.blockSize : format.blockSize;

    const auto arrival = FindArrival(labels, format, options);
    layout.keys[ARRIVAL] = ToKey(arrival);
    const bool ownColumn = !arrival.empty() && layout.keys[ARRIVAL] == format.arrival;
    layout.timeExponent = ownColumn ? format.timeExponent : SplitUnit(arrival).second;
    // Mooncake's other keys are common names, so without hash_ids the time unit is uncertain.
    if (ownColumn && format.name == MOONCAKE && !keys.Has("hashids") && !options.timeExponent)
    {
        layout.timeUnitAssumed = syntax == Syntax::JSON;
        layout.timeExponent = layout.timeUnitAssumed ? layout.timeExponent : std::nullopt;
    }
    layout.timeExponent = options.timeExponent ? options.timeExponent : layout.timeExponent;
    return layout;
}

TraceLayout
TraceLayout::ForExport()
{
    TraceLayout layout;
    layout.format = "export";
    layout.origin = Origin::EXPORT;
    std::transform(g_traceFieldNames.begin(), g_traceFieldNames.end(), layout.keys.begin(), ToKey);
    layout.keys[ARRIVAL] = "arrivalns";
    layout.keys[HASH_IDS].clear();
    layout.timeExponent = 0;
    return layout;
}

} // namespace ns3::llm
