// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_MODEL_SPEC_H
#define LLM_MODEL_SPEC_H

#include <cstdint>
#include <string>
#include <vector>

namespace ns3::llm
{

/// The shape of a decoder-only transformer with a gated feed-forward network.
struct ModelSpec
{
    std::string name;
    uint32_t layers{0};
    uint32_t hidden{0};
    uint32_t heads{0};
    uint32_t kvHeads{0};
    uint32_t ffn{0}; ///< Of one expert, if there are experts
    uint32_t vocabulary{0};
    uint32_t contextLength{0};
    bool qkNorm{false};
    uint32_t experts{0}; ///< 0 for a dense model
    uint32_t expertsUsed{0};
    uint32_t headSize{128};
    bool tiedEmbeddings{false};
    bool quantized{false};

    /// Parameters of one layer's feed-forward network, or of one expert.
    double GetFfnParameters() const;

    double GetParameters() const;

    /// Whether a step of either model is the same work.
    bool HasShapeOf(const ModelSpec& other) const;
};

/// The preset of that name, or null. Case and punctuation do not count.
const ModelSpec* FindModelPreset(const std::string& name);

/// A preset, or a Hugging Face config.json or its folder. A file with a preset's shape takes that
/// preset's name. Throws LlmError.
ModelSpec LoadModel(const std::string& nameOrPath);

} // namespace ns3::llm

#endif // LLM_MODEL_SPEC_H
