// SPDX-License-Identifier: GPL-2.0-only

#include "llm-model-spec.h"

#include "../../io/llm-json-file.h"
#include "llm-preset-names.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <boost/json/value.hpp>
#include <filesystem>
#include <iomanip>
#include <set>
#include <sstream>
#include <tuple>

namespace ns3::llm
{

namespace
{

const std::vector<ModelSpec>&
GetModelPresets()
{
    static const std::vector<ModelSpec> presets{
        {"llama-3.1-8b", 32, 4096, 32, 8, 14336, 128256, 131072},
        {"llama-3.1-70b", 80, 8192, 64, 8, 28672, 128256, 131072},
        {"llama-2-7b", 32, 4096, 32, 32, 11008, 32000, 4096},
        {"llama-2-70b", 80, 8192, 64, 8, 28672, 32000, 4096},
        {"qwen3-32b", 64, 5120, 64, 8, 25600, 151936, 40960, true},
        {"qwen3-30b-a3b", 48, 2048, 32, 4, 768, 151936, 40960, true, 128, 8},
        {"mixtral-8x7b", 32, 4096, 32, 8, 14336, 32000, 32768, false, 8, 2},
    };
    return presets;
}

/// Whether a key has a value other than 0, false or an empty list.
bool
IsInUse(const JsonFile& config, const std::string& key)
{
    const auto* value = config.Find(key);
    return value && *value != 0 && *value != false &&
           !(value->is_array() && value->as_array().empty());
}

void
CheckArchitecture(const JsonFile& config, const std::string& path)
{
    for (const auto& [key, feature] :
         {std::pair{"text_config", "a multimodal model (give its text_config as a file)"},
          {"kv_lora_rank", "latent attention"},
          {"n_routed_experts", "shared experts"},
          {"shared_expert_intermediate_size", "shared experts"},
          {"num_shared_experts", "shared experts"},
          {"mlp_only_layers", "a mix of dense and expert layers"},
          {"linear_num_key_heads", "linear attention"},
          {"mamba_d_state", "state-space layers"},
          {"is_encoder_decoder", "an encoder"}})
    {
        if (IsInUse(config, key))
        {
            config.Refuse(key,
                          std::string("means ") + feature + ", which the cost models do not cover");
        }
    }
    if (config.FindCount("decoder_sparse_step").value_or(1) != 1)
    {
        config.Refuse("decoder_sparse_step", "must be 1: every layer has experts, or none has");
    }
    const auto window = config.FindCount("sliding_window").value_or(0);
    if (window > 0 && window < config.GetPositiveCount("max_position_embeddings") &&
        config.FindFlag("use_sliding_window").value_or(true))
    {
        LlmWarn(path + ": the sliding window is not modelled, so contexts above " +
                std::to_string(window) + " tokens take too much time and memory");
    }
    static const std::set<std::string>
        known{"llama", "mistral", "mixtral", "phi3", "qwen2", "qwen3", "qwen3_moe"};
    if (const auto type = config.FindText("model_type").value_or(""); known.count(type) == 0)
    {
        LlmWarn(path + ": model_type '" + type +
                "' is taken to be like Llama: full attention and a gated feed-forward network");
    }
}

void
ReadExperts(const JsonFile& config, ModelSpec& model)
{
    model.experts =
        config.FindCount("num_experts").value_or(config.FindCount("num_local_experts").value_or(0));
    if (model.experts == 0 && !IsInUse(config, "num_experts_per_tok"))
    {
        return;
    }
    model.expertsUsed = config.GetPositiveCount("num_experts_per_tok");
    if (model.expertsUsed > model.experts)
    {
        config.Refuse("num_experts_per_tok", "exceeds num_experts (or num_local_experts)");
    }
}

ModelSpec
ReadConfig(const std::string& path)
{
    const JsonFile config(path);
    CheckArchitecture(config, path);
    const auto countOr = [&config](const std::string& key, uint32_t fallback) {
        return config.Find(key) || fallback == 0 ? config.GetPositiveCount(key) : fallback;
    };
    ModelSpec model;
    model.layers = config.GetPositiveCount("num_hidden_layers");
    model.hidden = config.GetPositiveCount("hidden_size");
    model.heads = config.GetPositiveCount("num_attention_heads");
    model.kvHeads = countOr("num_key_value_heads", model.heads);
    model.headSize =
        countOr("head_dim", model.hidden % model.heads == 0 ? model.hidden / model.heads : 0);
    model.vocabulary = config.GetPositiveCount("vocab_size");
    model.contextLength = config.GetPositiveCount("max_position_embeddings");
    model.tiedEmbeddings = config.FindFlag("tie_word_embeddings").value_or(false);
    model.quantized = config.Find("quantization_config") != nullptr;
    const auto type = config.FindText("model_type").value_or("");
    model.qkNorm = type.rfind("qwen3", 0) == 0;
    ReadExperts(config, model);
    const bool expertSizeGiven =
        model.experts > 0 && (config.Find("moe_intermediate_size") || type == "qwen3_moe");
    model.ffn =
        config.GetPositiveCount(expertSizeGiven ? "moe_intermediate_size" : "intermediate_size");

    std::ostringstream name;
    name << (type.empty() ? "model" : SimplifyName(type)) << " with " << std::setprecision(4)
         << model.GetParameters() / 1e9 << " billion parameters";
    model.name = name.str();
    for (const auto& preset : GetModelPresets())
    {
        if (preset.HasShapeOf(model))
        {
            model.name = preset.name;
        }
    }
    return model;
}

} // namespace

double
ModelSpec::GetFfnParameters() const
{
    return 3.0 * hidden * ffn;
}

double
ModelSpec::GetParameters() const
{
    const double layer = 2.0 * hidden * headSize * (heads + kvHeads) +
                         GetFfnParameters() * std::max(experts, 1U) + 1.0 * hidden * experts;
    return layers * layer + (tiedEmbeddings ? 1.0 : 2.0) * vocabulary * hidden;
}

bool
ModelSpec::HasShapeOf(const ModelSpec& other) const
{
    const auto shape = [](const ModelSpec& m) {
        return std::tie(m.layers,
                        m.hidden,
                        m.heads,
                        m.kvHeads,
                        m.headSize,
                        m.ffn,
                        m.vocabulary,
                        m.experts,
                        m.expertsUsed,
                        m.qkNorm);
    };
    return shape(*this) == shape(other);
}

const ModelSpec*
FindModelPreset(const std::string& name)
{
    return FindPreset(GetModelPresets(),
                      {{"llama8b", "llama-3.1-8b"},
                       {"llama318binstruct", "llama-3.1-8b"},
                       {"llama3170binstruct", "llama-3.1-70b"},
                       {"qwen32b", "qwen3-32b"}},
                      name);
}

ModelSpec
LoadModel(const std::string& nameOrPath)
{
    std::error_code ignored;
    std::filesystem::path path(nameOrPath);
    if (std::filesystem::is_directory(path, ignored))
    {
        path /= "config.json";
    }
    const auto* preset = FindModelPreset(nameOrPath);
    const bool exists = std::filesystem::exists(path, ignored);
    if (preset && (!exists || preset->name == nameOrPath))
    {
        return *preset;
    }
    if (!exists)
    {
        throw LlmError("model '" + nameOrPath +
                       "' is neither a config.json that exists nor one of " +
                       ListPresets(GetModelPresets()));
    }
    return ReadConfig(path.string());
}

} // namespace ns3::llm
