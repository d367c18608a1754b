// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_GAP_HISTOGRAM_H
#define LLM_GAP_HISTOGRAM_H

#include <cstdint>
#include <vector>

namespace ns3::llm
{

/// Counts gaps in fixed memory. A bucket is at most 1/128 of its lower edge wide and stands for
/// the mean of what fell into it, so a percentile is off by under 0.8%; mean and maximum are exact.
class GapHistogram
{
  public:
    struct Bucket
    {
        uint64_t count{0};
        uint64_t sum{0};
    };

    void Add(uint64_t gap, uint64_t count);
    void Add(const GapHistogram& other);

    /// These give NaN if it is empty.
    double GetMean() const;
    double GetMax() const;

    /// Interpolates between ranks as NumPy does. `share` is from 0 to 1.
    double GetPercentile(double share) const;

    template <typename Archive>
    void Transfer(Archive& archive)
    {
        archive(m_buckets, m_total, m_max);
    }

  private:
    double GetValueAt(uint64_t rank) const;

    std::vector<Bucket> m_buckets;
    Bucket m_total;
    uint64_t m_max{0};
};

} // namespace ns3::llm

#endif // LLM_GAP_HISTOGRAM_H
