// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ATTENTION_TABLE_H
#define LLM_ATTENTION_TABLE_H

#include "llm-grid.h"
#include "llm-skew-table.h"

#include "ns3/llm-cost-model.h"

#include <string>

namespace ns3::llm
{

/// A profile's attention.csv: the time of one layer's attention.
class AttentionTable
{
  public:
    AttentionTable(const std::string& path, SkewTable skew);

    LlmCostModel::Cost GetCost(const LlmStepWork& work) const;

  private:
    /// Seconds if every decode had the given context.
    double GetUniformContextTime(const LlmStepWork& work, double decodeContext) const;

    bool Covers(const LlmStepWork& work, double decodeContext) const;

    // The three kinds of step use different kernels, so no value is interpolated between kinds.
    Grid<2> m_decode;  ///< By decodes and their context
    Grid<2> m_prefill; ///< By prefill tokens and their context
    Grid<4> m_mixed;   ///< By the keys of m_prefill, then those of m_decode
    SkewTable m_skew;
};

/// The context at which a single chunk of `tokens` tokens attends to as many others, per token, as
/// the step's prefills do. For a lone prefill of that many tokens it is the prefill's own context.
double GetEquivalentContext(const LlmStepWork& work, double tokens);

} // namespace ns3::llm

#endif // LLM_ATTENTION_TABLE_H
