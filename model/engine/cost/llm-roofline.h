// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ROOFLINE_H
#define LLM_ROOFLINE_H

#include "llm-deployment.h"
#include "llm-step-timer.h"

namespace ns3::llm
{

/// Step times from the arithmetic and memory traffic that a model's shape implies.
class RooflineTimer : public StepTimer
{
  public:
    /// `layerOverhead` is the seconds that a layer's kernels take however little they do.
    RooflineTimer(const Deployment& deployment, double layerOverhead);

    LlmCostModel::Cost GetCost(const LlmStepWork& work) const override;

  private:
    /// Seconds of a kernel that computes and reads at the same time.
    double GetKernelTime(double flops, double bytes) const;

    /// Seconds to multiply `rows` vectors by a matrix.
    double GetMatrixTime(double rows, double parameters) const;

    double GetFfnTime(double tokens) const;
    double GetAttentionTime(const LlmStepWork& work) const;

    Deployment m_deployment;
    double m_layerOverhead;
    double m_secondsPerFlop;
    double m_secondsPerByte;
};

} // namespace ns3::llm

#endif // LLM_ROOFLINE_H
