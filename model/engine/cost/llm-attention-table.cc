// SPDX-License-Identifier: GPL-2.0-only

#include "llm-attention-table.h"

#include "../../io/llm-table-file.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

double
GetEquivalentContext(const LlmStepWork& work, double tokens)
{
    return std::max(work.attentionPairs / static_cast<double>(work.prefillTokens) -
                        (tokens + 1) / 2,
                    0.0);
}

AttentionTable::AttentionTable(const std::string& path, SkewTable skew)
    : m_skew(std::move(skew))
{
    TableFile file(path, "time_us");
    const std::array keys{file.GetColumn("prefill_chunk"),
                          file.GetColumn("kv_prefill"),
                          file.GetColumn("n_decode"),
                          file.GetColumn("kv_decode")};
    const auto time = file.GetColumn("time_us");
    Grid<2>::Samples decode;
    Grid<2>::Samples prefill;
    Grid<4>::Samples mixed;
    while (file.Next())
    {
        Grid<4>::Point point;
        std::transform(keys.begin(), keys.end(), point.begin(), [&file](size_t key) {
            return file.GetCount(key);
        });
        const auto [tokens, context, decodes, decodeContext] = point;
        const double seconds = file.GetNonNegative(time) * 1e-6;
        if (tokens > 0 && decodes > 0)
        {
            AddSample(mixed, point, seconds, file, time);
        }
        else if (tokens > 0)
        {
            AddSample(prefill, {tokens, context}, seconds, file, time);
        }
        else if (decodes > 0)
        {
            AddSample(decode, {decodes, decodeContext}, seconds, file, time);
        }
    }
    if (decode.empty() || prefill.empty() || mixed.empty())
    {
        throw LlmError(path + " needs rows with only decodes, with only a prefill, and with both");
    }
    m_decode = Grid<2>(decode);
    m_prefill = Grid<2>(prefill);
    m_mixed = Grid<4>(mixed);
}

LlmCostModel::Cost
AttentionTable::GetCost(const LlmStepWork& work) const
{
    const double mean =
        work.decodes > 0 ? static_cast<double>(work.decodeContext) / work.decodes : 0;
    double seconds = GetUniformContextTime(work, mean);
    if (work.decodes > 1 && work.maxDecodeContext > work.minDecodeContext)
    {
        if (const double alpha = m_skew.GetAlpha(work); alpha != 0)
        {
            seconds +=
                alpha * std::max(GetUniformContextTime(work, work.maxDecodeContext) - seconds, 0.0);
        }
    }
    return {std::max(seconds, 0.0), !Covers(work, mean)};
}

double
AttentionTable::GetUniformContextTime(const LlmStepWork& work, double decodeContext) const
{
    const double decodes = work.decodes;
    if (work.prefillTokens == 0)
    {
        return m_decode.At({decodes, decodeContext});
    }
    // More tokens than were profiled cost what the same pairs would in chunks of the largest size.
    const auto tokens = static_cast<double>(work.prefillTokens);
    const double chunk = std::min(tokens, m_prefill.GetMax(0));
    const double context = GetEquivalentContext(work, chunk);
    const auto prefillAlone = [&] { return tokens / chunk * m_prefill.At({chunk, context}); };
    if (work.decodes == 0)
    {
        return prefillAlone();
    }
    // The prefill is extrapolated apart from the decodes; together they would multiply the noise.
    const double mixedChunk = std::min(chunk, m_mixed.GetMax(0));
    const double mixedContext = std::min(context, m_mixed.GetMax(1));
    const double seconds = m_mixed.At({mixedChunk, mixedContext, decodes, decodeContext});
    if (mixedChunk == tokens && mixedContext == context)
    {
        return seconds;
    }
    return seconds + prefillAlone() - m_prefill.At({mixedChunk, mixedContext});
}

bool
AttentionTable::Covers(const LlmStepWork& work, double decodeContext) const
{
    if (work.prefillTokens == 0)
    {
        return work.decodes <= m_decode.GetMax(0) && decodeContext <= m_decode.GetMax(1);
    }
    const auto tokens = static_cast<double>(work.prefillTokens);
    const double context = GetEquivalentContext(work, tokens);
    if (work.decodes == 0)
    {
        return tokens <= m_prefill.GetMax(0) && context <= m_prefill.GetMax(1);
    }
    return tokens <= m_mixed.GetMax(0) && context <= m_mixed.GetMax(1) &&
           work.decodes <= m_mixed.GetMax(2) && decodeContext <= m_mixed.GetMax(3);
}

} // namespace ns3::llm
