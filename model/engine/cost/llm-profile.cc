// SPDX-License-Identifier: GPL-2.0-only

#include "llm-profile.h"

#include "../../io/llm-json-file.h"
#include "../../io/llm-table-file.h"
#include "llm-preset-names.h"

#include "ns3/llm-error.h"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <filesystem>
#include <iomanip>
#include <limits>
#include <sstream>
#include <utility>

namespace ns3::llm
{

namespace
{

namespace fs = std::filesystem;

/// How often an operator runs in a step.
struct Operator
{
    uint32_t perStep{0};
    uint32_t perLayer{0};
    bool optional{false};
};

using Operators = std::map<std::string, Operator>;

const Operators TOKEN_OPERATORS{{"embedding", {1, 0}},
                                {"final_layernorm", {1, 0}},
                                {"layernorm", {0, 2}},
                                {"qkv_proj", {0, 1}},
                                {"qk_norm", {0, 1, true}},
                                {"rotary_emb", {0, 1}},
                                {"o_proj", {0, 1}},
                                {"gate_up_proj", {0, 1}},
                                {"act_fn", {0, 1}},
                                {"down_proj", {0, 1}}};

const Operators SEQUENCE_OPERATORS{{"lm_head", {1, 0}}, {"sampler", {1, 0}}};

std::map<std::string, Grid<1>>
ReadOperators(const fs::path& path, const std::string& key, const Operators& operators)
{
    TableFile file(path.string(), "time_us");
    const auto layer = file.GetColumn("layer");
    const auto count = file.GetColumn(key);
    const auto time = file.GetColumn("time_us");
    std::map<std::string, Grid<1>::Samples> samples;
    while (file.Next())
    {
        const std::string name(file.GetText(layer));
        if (operators.count(name) == 0)
        {
            file.Refuse(layer, "is not an operator that this table may hold");
        }
        AddSample(samples[name],
                  {static_cast<double>(file.GetCount(count))},
                  file.GetNonNegative(time) * 1e-6,
                  file,
                  time);
    }
    std::map<std::string, Grid<1>> grids;
    for (const auto& [name, use] : operators)
    {
        if (samples.count(name) > 0)
        {
            grids.emplace(name, samples[name]);
        }
        else if (!use.optional)
        {
            throw LlmError(path.string() + " has no rows for " + name);
        }
    }
    return grids;
}

/// The operators' total in a step, over the range in which all of them were measured.
Curve
AddOperators(const std::map<std::string, Grid<1>>& grids,
             const Operators& operators,
             uint32_t layers)
{
    double range = std::numeric_limits<double>::max();
    Grid<1>::Samples total;
    for (const auto& [name, grid] : grids)
    {
        range = std::min(range, grid.GetMax(0));
        for (const double knot : grid.GetKnots(0))
        {
            total[{knot}] = 0;
        }
    }
    total.erase(total.upper_bound({range}), total.end());
    for (const auto& [name, grid] : grids)
    {
        const auto& use = operators.at(name);
        for (auto& [point, seconds] : total)
        {
            seconds += (use.perStep + 1.0 * use.perLayer * layers) * grid.At(point);
        }
    }
    return Curve(total);
}

/// Takes the GPU, model and degree from a name such as "pro6000-qwen32b-tp2".
void
ReadFolderName(Profile& profile)
{
    std::vector<std::string> words;
    boost::split(words, profile.name, boost::is_any_of("-_ "));
    for (auto first = words.begin(); first != words.end(); ++first)
    {
        std::string phrase;
        for (auto last = first; last != words.end(); ++last)
        {
            phrase += *last;
            if (const auto* gpu = FindGpuPreset(phrase))
            {
                profile.gpu = gpu->name;
            }
            if (const auto* model = FindModelPreset(phrase))
            {
                profile.model = model->name;
            }
        }
        const auto word = SimplifyName(*first);
        uint32_t ranks = 0;
        const auto* end = word.data() + word.size();
        if (word.rfind("tp", 0) == 0 && std::from_chars(word.data() + 2, end, ranks).ptr == end &&
            ranks > 0)
        {
            profile.ranks = ranks;
        }
    }
}

} // namespace

std::shared_ptr<const Profile>
Profile::Load(const std::string& folder)
{
    // The servers of a cluster share one copy.
    static std::map<std::string, std::weak_ptr<const Profile>> loaded;
    auto profile = loaded[folder].lock();
    if (!profile)
    {
        loaded[folder] = profile = std::make_shared<const Profile>(folder);
    }
    return profile;
}

Profile::Profile(const std::string& folder)
{
    std::error_code error;
    auto path = fs::absolute(folder, error).lexically_normal();
    if (!fs::is_directory(path, error))
    {
        throw LlmError(
            "profile '" + folder +
            "' is not a folder; it must hold dense.csv, per_sequence.csv and attention.csv");
    }
    name = (path.has_filename() ? path : path.parent_path()).filename().string();
    ReadFolderName(*this);

    path = folder;
    const auto metaPath = (path / "meta.json").string();
    std::optional<double> pooledAlpha;
    if (fs::exists(metaPath, error))
    {
        const JsonFile meta(metaPath);
        gpu = meta.FindText("gpu").value_or(gpu);
        model = meta.FindText("model").value_or(model);
        ranks = meta.Find("tp") ? meta.GetPositiveCount("tp") : ranks;
        pooledAlpha = meta.FindNumber("skew_alpha");
    }
    byTokens = ReadOperators(path / "dense.csv", "tokens", TOKEN_OPERATORS);
    bySequences = ReadOperators(path / "per_sequence.csv", "sequences", SEQUENCE_OPERATORS);

    SkewTable skew(pooledAlpha.value_or(0));
    if (const auto skewPath = (path / "skew_fit.csv").string(); fs::exists(skewPath, error))
    {
        if (!pooledAlpha)
        {
            throw LlmError(skewPath + " needs skew_alpha in " + metaPath +
                           ", for steps that match none of its buckets");
        }
        skew = SkewTable(*pooledAlpha, skewPath);
    }
    attention =
        std::make_unique<AttentionTable>((path / "attention.csv").string(), std::move(skew));
}

void
Profile::Check(const Deployment& deployment) const
{
    const auto refuse = [this](const std::string& profiled, const std::string& asked) {
        throw LlmError(
            "profile " + name + " is of " + profiled + ", not of " + asked +
            " (a profile's gpu, model and tp come from its meta.json, else from its name)");
    };
    const auto& shape = deployment.model;
    if (ranks && *ranks != deployment.ranks)
    {
        refuse("tp " + std::to_string(*ranks), "tp " + std::to_string(deployment.ranks));
    }
    if (const auto* preset = FindGpuPreset(gpu);
        !gpu.empty() &&
        SimplifyName(preset ? preset->name : gpu) != SimplifyName(deployment.gpu.name))
    {
        refuse(gpu, deployment.gpu.name);
    }
    if (const auto* preset = FindModelPreset(model); preset && !preset->HasShapeOf(shape))
    {
        refuse(model, shape.name);
    }
    if (shape.experts > 0)
    {
        refuse("a dense model", shape.name);
    }
    if (const bool qkNorm = byTokens.count("qk_norm") > 0; qkNorm != shape.qkNorm)
    {
        refuse(qkNorm ? "a model with qk_norm" : "a model without qk_norm", shape.name);
    }

    // With one token, a matrix product takes as long as reading its weights. If the implied
    // bandwidth is not the GPU's, the GPU, the model or the degree is probably misnamed.
    const double rowBytes = shape.hidden * deployment.weightBytes / deployment.ranks;
    const double ffnRate = 2.0 * shape.ffn * rowBytes / byTokens.at("gate_up_proj").At({1});
    const double headRate = shape.vocabulary * rowBytes / bySequences.at("lm_head").At({1});
    const double peak = deployment.gpu.bandwidth;
    const bool ratesAgree = ffnRate > 0.75 * headRate && headRate > 0.75 * ffnRate;
    if (!ratesAgree || (peak > 0 && (ffnRate > 1.05 * peak || ffnRate < 0.6 * peak)))
    {
        std::ostringstream text;
        text << std::fixed << std::setprecision(0) << "profile " << name << " does not look like "
             << deployment.Describe() << ": gate_up_proj would read its weights at "
             << ffnRate / 1e9 << " GB/s and lm_head at " << headRate / 1e9
             << " GB/s, yet both should be a little below the GPU's bandwidth; check "
                "ns3::LlmGpuCostModel::Gpu, "
                "ns3::LlmGpuCostModel::Model and ns3::LlmGpuCostModel::TensorParallel";
        LlmWarn(text.str());
    }
}

ProfileTimer::ProfileTimer(std::shared_ptr<const Profile> profile, uint32_t layers)
    : m_profile(std::move(profile)),
      m_layers(layers),
      m_byTokens(AddOperators(m_profile->byTokens, TOKEN_OPERATORS, layers)),
      m_bySequences(AddOperators(m_profile->bySequences, SEQUENCE_OPERATORS, layers))
{
}

LlmCostModel::Cost
ProfileTimer::GetCost(const LlmStepWork& work) const
{
    const auto tokens = work.prefillTokens + work.decodes;
    // vLLM samples for every sequence in the step, and drops the token of an unfinished prefill.
    const auto sequences = work.GetSequences();
    const auto attention = m_profile->attention->GetCost(work);
    return {m_byTokens.At(tokens) + m_bySequences.At(sequences) + m_layers * attention.seconds,
            attention.extrapolated || !m_byTokens.Covers(tokens) ||
                !m_bySequences.Covers(sequences)};
}

} // namespace ns3::llm
