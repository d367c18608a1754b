// SPDX-License-Identifier: GPL-2.0-only

#include "llm-skew-table.h"

#include "../../io/llm-table-file.h"
#include "llm-grid.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <string_view>

namespace ns3::llm
{

namespace
{

/// The upper bound in a label such as "n<=16", "sr<=5%", "sr>70%", "kvB<=4k" or "kp=0".
double
ReadUpperBound(const TableFile& file, size_t column)
{
    const std::string_view label = file.GetText(column);
    const auto relation = label.find_last_of("=>");
    if (relation != std::string_view::npos)
    {
        double number = 0;
        const auto* end = label.data() + label.size();
        const auto [unitStart, error] = std::from_chars(label.data() + relation + 1, end, number);
        const std::string_view unit(unitStart, end - unitStart);
        if (error == std::errc() && number >= 0 && (unit.empty() || unit == "k" || unit == "%"))
        {
            if (label.find('>') != std::string_view::npos)
            {
                return std::numeric_limits<double>::infinity();
            }
            return unit == "%" ? number / 100 : number * (unit == "k" ? 1024 : 1);
        }
    }
    file.Refuse(column, "is not a bucket's label, such as n<=16, sr>70% or kvB<=4k");
}

size_t
FindBound(const std::vector<double>& bounds, double value)
{
    return std::lower_bound(bounds.begin(), bounds.end(), value) - bounds.begin();
}

} // namespace

SkewTable::SkewTable(double pooledAlpha, const std::string& path)
    : m_pooledAlpha(pooledAlpha)
{
    TableFile file(path, "alpha");
    const std::array columns{file.GetColumn("pc"),
                             file.GetColumn("n_label"),
                             file.GetColumn("skew_rate_label"),
                             file.GetColumn("kv_big_label"),
                             file.GetColumn("kp_label")};
    const auto alpha = file.GetColumn("alpha");
    std::map<Bucket, double> buckets;
    while (file.Next())
    {
        Bucket bucket{};
        for (size_t key = 0; key < KEYS; ++key)
        {
            bucket[key] =
                key == 0 ? file.GetCount(columns[key]) : ReadUpperBound(file, columns[key]);
            m_upperBounds[key].push_back(bucket[key]);
        }
        AddSample(buckets, bucket, file.GetNumber(alpha), file, alpha);
    }
    if (buckets.empty())
    {
        throw LlmError(path + " has no rows");
    }
    size_t size = 1;
    for (auto& bounds : m_upperBounds)
    {
        bounds = Axis(bounds).GetKnots();
        size *= bounds.size();
        if (size > 10'000'000)
        {
            throw LlmError(path + " has more than 10 million possible buckets");
        }
    }
    m_alphas.assign(size, pooledAlpha);
    for (const auto& [bucket, value] : buckets)
    {
        size_t offset = 0;
        for (size_t key = 0; key < KEYS; ++key)
        {
            offset =
                offset * m_upperBounds[key].size() + FindBound(m_upperBounds[key], bucket[key]);
        }
        m_alphas[offset] = value;
    }
}

double
SkewTable::GetAlpha(const LlmStepWork& work) const
{
    if (m_alphas.empty())
    {
        return m_pooledAlpha;
    }
    const double mean = static_cast<double>(work.decodeContext) / work.decodes;
    const Bucket step{static_cast<double>(work.prefillTokens),
                      static_cast<double>(work.decodes),
                      (mean - work.minDecodeContext) /
                          (work.maxDecodeContext - work.minDecodeContext),
                      static_cast<double>(work.maxDecodeContext),
                      static_cast<double>(work.prefillContext)};
    size_t offset = 0;
    for (size_t key = 0; key < KEYS; ++key)
    {
        const auto& bounds = m_upperBounds[key];
        const auto index = FindBound(bounds, step[key]);
        // Prefill tokens match exactly; the other keys are ranges.
        if (index == bounds.size() || (key == 0 && bounds[index] != step[key]))
        {
            return m_pooledAlpha;
        }
        offset = offset * bounds.size() + index;
    }
    return m_alphas[offset];
}

} // namespace ns3::llm
