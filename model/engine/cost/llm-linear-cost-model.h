// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINEAR_COST_MODEL_H
#define LLM_LINEAR_COST_MODEL_H

#include "ns3/llm-cost-model.h"

#include <optional>
#include <string>

namespace ns3
{

/// A step's duration as a sum of five terms, with coefficients that the user gives.
class LlmLinearCostModel : public LlmCostModel
{
  public:
    static TypeId GetTypeId();

    std::string Describe() const override;
    std::string GetKey() const override;

  protected:
    void DoInitialize() override;

  private:
    Cost DoGetCost(const LlmStepWork& work) const override;

    std::optional<double> m_stepTime;
    std::optional<double> m_seqTime;
    std::optional<double> m_prefillTokenTime;
    std::optional<double> m_contextTokenTime;
    std::optional<double> m_attentionPairTime;
};

} // namespace ns3

#endif // LLM_LINEAR_COST_MODEL_H
