// SPDX-License-Identifier: GPL-2.0-only

#include "llm-gap-histogram.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ns3::llm
{

namespace
{

/// The exponent and the first seven bits of the mantissa.
size_t
GetBucketIndex(uint64_t gap)
{
    if (gap == 0)
    {
        return 0;
    }
    const auto value = static_cast<double>(gap);
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(bits));
    constexpr uint64_t INDEX_OF_ONE = uint64_t{1023} << 7;
    return (bits >> (52 - 7)) - INDEX_OF_ONE + 1;
}

double
GetBucketMean(const GapHistogram::Bucket& bucket)
{
    return bucket.count > 0 ? static_cast<double>(bucket.sum) / bucket.count : NAN;
}

void
AddTo(GapHistogram::Bucket& bucket, const GapHistogram::Bucket& more)
{
    bucket.count += more.count;
    bucket.sum += more.sum;
}

} // namespace

void
GapHistogram::Add(uint64_t gap, uint64_t count)
{
    const size_t index = GetBucketIndex(gap);
    if (index >= m_buckets.size())
    {
        m_buckets.resize(index + 1);
    }
    AddTo(m_buckets[index], {count, gap * count});
    AddTo(m_total, {count, gap * count});
    m_max = std::max(m_max, gap);
}

void
GapHistogram::Add(const GapHistogram& other)
{
    m_buckets.resize(std::max(m_buckets.size(), other.m_buckets.size()));
    for (size_t i = 0; i < other.m_buckets.size(); ++i)
    {
        AddTo(m_buckets[i], other.m_buckets[i]);
    }
    AddTo(m_total, other.m_total);
    m_max = std::max(m_max, other.m_max);
}

double
GapHistogram::GetMean() const
{
    return GetBucketMean(m_total);
}

double
GapHistogram::GetMax() const
{
    return m_total.count > 0 ? static_cast<double>(m_max) : NAN;
}

double
GapHistogram::GetPercentile(double share) const
{
    if (m_total.count == 0)
    {
        return NAN;
    }
    const double position = static_cast<double>(m_total.count - 1) * share;
    const auto rank = static_cast<uint64_t>(position);
    const double below = GetValueAt(rank);
    return below + (GetValueAt(rank + 1) - below) * (position - static_cast<double>(rank));
}

double
GapHistogram::GetValueAt(uint64_t rank) const
{
    for (const auto& bucket : m_buckets)
    {
        if (rank < bucket.count)
        {
            return GetBucketMean(bucket);
        }
        rank -= bucket.count;
    }
    return GetMax();
}

} // namespace ns3::llm
