// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_GPU_COST_MODEL_H
#define LLM_GPU_COST_MODEL_H

#include "llm-deployment.h"
#include "llm-step-timer.h"

#include "ns3/data-rate.h"
#include "ns3/llm-cost-model.h"

#include <memory>
#include <optional>
#include <string>

namespace ns3
{

namespace llm
{
struct Profile;
}

/// A named model on named GPUs. Step times come from a profile, from built-in fitted coefficients
/// or from a roofline. Attributes are read by Initialize.
class LlmGpuCostModel : public LlmCostModel
{
  public:
    static TypeId GetTypeId();

    Limits GetLimits() const override;
    std::string Describe() const override;
    std::string GetKey() const override;

  protected:
    void DoInitialize() override;

  private:
    Cost DoGetCost(const LlmStepWork& work) const override;

    llm::GpuSpec ChooseGpu(const llm::Profile* profile) const;
    llm::Deployment ChooseDeployment(const llm::Profile* profile) const;
    void ChooseTimer(const std::shared_ptr<const llm::Profile>& profile);

    /// The name of an attribute that has been set and that only the roofline can honour, or null.
    const char* FindRooflineSetting() const;

    std::string m_gpu;
    std::string m_model;
    uint32_t m_tensorParallel{0};
    std::string m_profile;
    std::string m_kind;
    DataRate m_tpLinkRate;
    std::optional<double> m_tpLinkDelay;
    std::optional<double> m_stepOverhead;
    std::optional<double> m_layerOverhead;
    double m_teraflops{0};
    double m_memoryBandwidth{0};
    double m_computeEfficiency{0};
    double m_memoryEfficiency{0};
    double m_weightBytes{0};
    double m_kvValueBytes{0};
    double m_memory{0};
    double m_memoryUtilization{0};
    double m_memoryOverhead{0};

    llm::Deployment m_deployment;
    std::unique_ptr<llm::StepTimer> m_timer;
    std::string m_source;     ///< Where the step times come from
    std::string m_validation; ///< How far they can be trusted
};

} // namespace ns3

#endif // LLM_GPU_COST_MODEL_H
