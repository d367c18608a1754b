// SPDX-License-Identifier: GPL-2.0-only

#include "llm-deployment.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace ns3::llm
{

namespace
{

// The step for which vLLM, by default, sets memory aside, and its block size.
constexpr double RESERVED_TOKENS = 2048;
constexpr double RESERVED_SEQUENCES = 256;
constexpr double BLOCK_TOKENS = 16;
constexpr double LOGIT_BYTES = 4;

} // namespace

void
Deployment::CheckRanks() const
{
    if (model.heads % ranks != 0 || (model.kvHeads % ranks != 0 && ranks % model.kvHeads != 0))
    {
        throw LlmError("a tensor-parallel degree of " + std::to_string(ranks) +
                       " does not divide the " + std::to_string(model.heads) +
                       " attention heads and " + std::to_string(model.kvHeads) + " KV heads of " +
                       model.name);
    }
}

uint32_t
Deployment::GetKvHeadsPerRank() const
{
    return std::max(model.kvHeads / ranks, 1U);
}

double
Deployment::GetKvBytesPerTokenAndRank() const
{
    return 2.0 * model.layers * GetKvHeadsPerRank() * model.headSize * kvValueBytes;
}

uint64_t
Deployment::GetKvCapacity(double share, double overhead) const
{
    const double weights = model.GetParameters() * weightBytes / ranks;
    const double valuesPerToken =
        3.0 * model.ffn * std::max(model.expertsUsed, 1U) / ranks + 4.0 * model.hidden;
    const double activations = RESERVED_TOKENS * valuesPerToken * ACTIVATION_BYTES +
                               RESERVED_SEQUENCES * model.vocabulary * LOGIT_BYTES;
    const double left = share * gpu.memory - weights - activations - overhead;
    const double blocks = std::floor(left / GetKvBytesPerTokenAndRank() / BLOCK_TOKENS);
    if (blocks < 1)
    {
        std::ostringstream text;
        text << Describe() << " does not fit: on each GPU, " << share << " x " << gpu.memory / GIB
             << " GiB - " << std::fixed << std::setprecision(2) << weights / GIB
             << " GiB of weights - " << activations / GIB << " GiB of activations - "
             << overhead / GIB << " GiB of overhead leaves " << left / GIB
             << " GiB for the KV cache; use more GPUs (ns3::LlmGpuCostModel::TensorParallel) or a "
                "larger one (ns3::LlmGpuCostModel::Gpu)";
        throw LlmError(text.str());
    }
    return static_cast<uint64_t>(std::min(blocks * BLOCK_TOKENS, 0x1p53));
}

double
Deployment::GetAllReduceTime(uint64_t tokens) const
{
    if (ranks == 1)
    {
        return 0;
    }
    // A ring passes one rank's share of the data at each hop. A layer has two all-reduces.
    const double hops = 2.0 * (ranks - 1);
    const double bytes = static_cast<double>(tokens) * model.hidden * ACTIVATION_BYTES;
    return 2.0 * model.layers * hops * (gpu.link.delay + bytes / ranks / gpu.link.bytesPerSecond);
}

std::string
Deployment::Describe() const
{
    return model.name + " on " + (ranks > 1 ? std::to_string(ranks) + " x " : "") + gpu.name;
}

} // namespace ns3::llm
