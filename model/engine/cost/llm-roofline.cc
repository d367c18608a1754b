// SPDX-License-Identifier: GPL-2.0-only

#include "llm-roofline.h"

#include <algorithm>
#include <cmath>

namespace ns3::llm
{

namespace
{

/// The pooled value of the profiles that have one; see SkewTable.
constexpr double SKEW_ALPHA = 0.06;

} // namespace

RooflineTimer::RooflineTimer(const Deployment& deployment, double layerOverhead)
    : m_deployment(deployment),
      m_layerOverhead(layerOverhead),
      m_secondsPerFlop(1 / (deployment.gpu.flops * deployment.gpu.computeEfficiency)),
      m_secondsPerByte(1 / (deployment.gpu.bandwidth * deployment.gpu.memoryEfficiency))
{
}

LlmCostModel::Cost
RooflineTimer::GetCost(const LlmStepWork& work) const
{
    const auto& model = m_deployment.model;
    const double ranks = m_deployment.ranks;
    const auto tokens = static_cast<double>(work.prefillTokens + work.decodes);

    const double headValues =
        (model.heads / ranks + m_deployment.GetKvHeadsPerRank()) * model.headSize;
    const double projections =
        GetMatrixTime(tokens, model.hidden * (2 * headValues + model.experts));
    // Two norms and the rotary embedding read and write; the activation reads two and writes one.
    const double values = 4.0 * model.hidden + 2 * headValues +
                          3.0 * model.ffn * std::max(model.expertsUsed, 1U) / ranks;
    const double elementwise = tokens * values * ACTIVATION_BYTES * m_secondsPerByte;
    const double layer =
        m_layerOverhead + projections + elementwise + GetFfnTime(tokens) + GetAttentionTime(work);
    const double head = GetMatrixTime(work.GetSequences(), model.vocabulary / ranks * model.hidden);
    return {model.layers * layer + head, false};
}

double
RooflineTimer::GetKernelTime(double flops, double bytes) const
{
    // The larger of the two, but 26% more where they meet: profiled kernels have no sharp corner.
    const double compute = flops * m_secondsPerFlop;
    const double memory = bytes * m_secondsPerByte;
    return std::cbrt(compute * compute * compute + memory * memory * memory);
}

double
RooflineTimer::GetMatrixTime(double rows, double parameters) const
{
    return GetKernelTime(2 * rows * parameters, parameters * m_deployment.weightBytes);
}

double
RooflineTimer::GetFfnTime(double tokens) const
{
    const auto& model = m_deployment.model;
    const double parameters = model.GetFfnParameters() / m_deployment.ranks;
    if (model.experts == 0)
    {
        return GetMatrixTime(tokens, parameters);
    }
    // Each token picks its experts evenly and on its own; an expert is read if any token picks it.
    const double unpicked = std::pow(1 - 1.0 * model.expertsUsed / model.experts, tokens);
    return GetKernelTime(2 * tokens * model.expertsUsed * parameters,
                         model.experts * (1 - unpicked) * parameters * m_deployment.weightBytes);
}

double
RooflineTimer::GetAttentionTime(const LlmStepWork& work) const
{
    const auto& model = m_deployment.model;
    const double flopsPerPair = 4.0 * model.heads * model.headSize / m_deployment.ranks;
    const double bytesPerToken = m_deployment.GetKvBytesPerTokenAndRank() / model.layers;
    const auto context = static_cast<double>(work.decodeContext);
    const double skew =
        SKEW_ALPHA * std::max(1.0 * work.decodes * work.maxDecodeContext - context, 0.0);
    const double decodeKeys = context + work.decodes + skew;
    double seconds =
        decodeKeys * std::max(flopsPerPair * m_secondsPerFlop, bytesPerToken * m_secondsPerByte);
    if (work.prefillTokens > 0)
    {
        seconds *= std::min(m_deployment.gpu.mixedStepSlowdown, 1.0 * model.heads / model.kvHeads);
        const auto prefillKeys = static_cast<double>(work.prefillContext + work.prefillTokens);
        seconds += GetKernelTime(work.attentionPairs * flopsPerPair, prefillKeys * bytesPerToken);
    }
    return seconds;
}

} // namespace ns3::llm
