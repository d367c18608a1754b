// SPDX-License-Identifier: GPL-2.0-only

#include "llm-gpu-spec.h"

#include "llm-preset-names.h"

namespace ns3::llm
{

const std::vector<GpuSpec>&
GetGpuPresets()
{
    // Assumed: 80% of NVLink's rate in one direction.
    constexpr TpLink nvlink3{240e9, 2e-6};
    constexpr TpLink nvlink4{360e9, 2e-6};
    // Efficiencies are given where a profile shows them: those of gate_up_proj with 2048 tokens
    // and with one. The RTX 4090 runs above its data sheet's clock. Hopper GPUs use FlashAttention
    // 3, which is assumed to have no mixed-step slowdown.
    static const std::vector<GpuSpec> presets{
        {"a100", 312e12, 80 * GIB, 2039e9, nvlink3},
        {"h100", 989.5e12, 80 * GIB, 3350e9, nvlink4, 0.7, 0.85, 1},
        {"h200", 989.5e12, 141 * GIB, 4800e9, nvlink4, 0.7, 0.85, 1},
        {"l40s", 362e12, 48 * GIB, 864e9},
        {"rtx4090", 165.2e12, 24 * GIB, 1008e9, PCIE_LINK, 1.0, 0.94},
        {"pro6000", 503.8e12, 96 * GIB, 1597e9, PCIE_LINK, 0.83, 0.92},
        {"pro6000-workstation", 503.8e12, 96 * GIB, 1792e9, PCIE_LINK, 0.83, 0.92},
    };
    return presets;
}

const GpuSpec*
FindGpuPreset(const std::string& name)
{
    return FindPreset(GetGpuPresets(),
                      {{"a10080gb", "a100"},
                       {"h10080gb", "h100"},
                       {"4090", "rtx4090"},
                       {"rtxpro6000", "pro6000"},
                       {"pro6000server", "pro6000"}},
                      name);
}

} // namespace ns3::llm
