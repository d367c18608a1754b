// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SKEW_TABLE_H
#define LLM_SKEW_TABLE_H

#include "ns3/llm-cost-model.h"

#include <array>
#include <map>
#include <string>
#include <vector>

namespace ns3::llm
{

/// A profile's skew_fit.csv. Decodes of uneven length take longer than their mean context
/// suggests, by a share, alpha, of the further time that they would take at the longest context.
class SkewTable
{
  public:
    /// Every step has the pooled alpha.
    explicit SkewTable(double pooledAlpha = 0)
        : m_pooledAlpha(pooledAlpha)
    {
    }

    /// Steps that fall in one of the file's buckets have that bucket's alpha.
    SkewTable(double pooledAlpha, const std::string& path);

    /// The step's decodes must differ in length.
    double GetAlpha(const LlmStepWork& work) const;

  private:
    /// Prefill tokens, decodes, skew rate, longest context and prefill context.
    static constexpr size_t KEYS = 5;
    using Bucket = std::array<double, KEYS>;

    double m_pooledAlpha;
    std::array<std::vector<double>, KEYS> m_upperBounds;
    std::vector<double> m_alphas;
};

} // namespace ns3::llm

#endif // LLM_SKEW_TABLE_H
