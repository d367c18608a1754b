// SPDX-License-Identifier: GPL-2.0-only

#include "model/engine/cost/llm-calibration.h"
#include "model/engine/cost/llm-default-cost-model.h"
#include "model/engine/cost/llm-grid.h"
#include "model/engine/cost/llm-model-spec.h"

#include "ns3/config.h"
#include "ns3/llm-cost-model.h"
#include "ns3/llm-error.h"
#include "ns3/object-factory.h"
#include "ns3/string.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>
#include <map>
#include <unistd.h>

namespace
{

using namespace ns3;
namespace fs = std::filesystem;

using Settings = std::map<std::string, std::string>;

Ptr<LlmCostModel>
Make(const std::string& type, const Settings& settings)
{
    ObjectFactory factory(type);
    for (const auto& [name, value] : settings)
    {
        factory.Set(name, StringValue(value));
    }
    auto model = factory.Create<LlmCostModel>();
    model->Initialize();
    return model;
}

Ptr<LlmCostModel>
Linear(const Settings& settings)
{
    return Make("ns3::LlmLinearCostModel", settings);
}

Ptr<LlmCostModel>
Gpu(const Settings& settings)
{
    return Make("ns3::LlmGpuCostModel", settings);
}

struct Chunk
{
    uint32_t tokens;
    uint32_t context;
};

LlmStepWork
Work(const std::vector<Chunk>& prefills, const std::vector<uint32_t>& contexts = {})
{
    LlmStepWork work;
    for (const auto& [tokens, context] : prefills)
    {
        ++work.prefills;
        work.prefillTokens += tokens;
        work.prefillContext += context;
        work.attentionPairs += tokens * (context + (tokens + 1) / 2.0);
    }
    for (const auto context : contexts)
    {
        work.minDecodeContext =
            work.decodes++ == 0 ? context : std::min(work.minDecodeContext, context);
        work.maxDecodeContext = std::max(work.maxDecodeContext, context);
        work.decodeContext += context;
    }
    return work;
}

LlmStepWork
Decodes(uint32_t count, uint32_t context)
{
    return Work({}, std::vector(count, context));
}

double
Micros(const Ptr<LlmCostModel>& model, const LlmStepWork& work)
{
    return model->GetCost(work).seconds * 1e6;
}

testing::AssertionResult
Contains(const std::string& text, const std::string& part)
{
    return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

#define EXPECT_REFUSED(statement, part)                                                            \
    try                                                                                            \
    {                                                                                              \
        statement;                                                                                 \
        ADD_FAILURE() << "accepted";                                                               \
    }                                                                                              \
    catch (const LlmError& error)                                                                  \
    {                                                                                              \
        EXPECT_TRUE(Contains(error.what(), part));                                                 \
    }

class CostModel : public testing::Test
{
  protected:
    void TearDown() override
    {
        fs::remove_all(m_root);
        Config::Reset();
        LlmTakeWarnings();
    }

    std::string Write(const std::string& name, const std::string& text)
    {
        fs::create_directories((m_root / name).parent_path());
        std::ofstream(m_root / name) << text;
        return (m_root / name).string();
    }

    /// A model of two layers, with one more key.
    std::string WriteConfig(const std::string& more = R"("head_dim": 64)")
    {
        return Write("toy/config.json",
                     R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 1000,
                         "num_attention_heads": 8, "num_key_value_heads": 2, "vocab_size": 5000,
                         "intermediate_size": 3000, "max_position_embeddings": 9000, )" +
                         more + "}");
    }

    /// Each dense operator takes 10 + T us, and each of the other two 100 + 2 S.
    Settings WriteProfile(const std::string& folder = "tables", const std::string& meta = "{}")
    {
        std::string dense = "layer,tokens,time_us\n";
        for (const std::string name : {"embedding",
                                       "final_layernorm",
                                       "layernorm",
                                       "qkv_proj",
                                       "rotary_emb",
                                       "o_proj",
                                       "gate_up_proj",
                                       "act_fn",
                                       "down_proj"})
        {
            dense.append(name).append(",1,11\n").append(name).append(",200,210\n");
        }
        Write(folder + "/dense.csv", dense);
        Write(folder + "/per_sequence.csv",
              "layer,sequences,time_us\nlm_head,1,102\nlm_head,16,132\nsampler,1,102\nsampler,16,"
              "132\n");
        std::string attention = "prefill_chunk,kv_prefill,n_decode,kv_decode,time_us\n";
        for (const auto& [tokens, context] :
             {Chunk{0, 0}, {10, 0}, {10, 1000}, {100, 0}, {100, 1000}})
        {
            for (const auto& [decodes, length] :
                 {Chunk{0, 0}, {1, 10}, {1, 1000}, {8, 10}, {8, 1000}})
            {
                for (const auto key : {tokens, context, decodes, length})
                {
                    attention += std::to_string(key) + ",";
                }
                attention += std::to_string(Attention(tokens, context, decodes, length)) + "\n";
            }
        }
        Write(folder + "/attention.csv", attention);
        Write(folder + "/meta.json", meta);
        return {{"Profile", (m_root / folder).string()}, {"Model", WriteConfig()}};
    }

    static double Attention(double tokens, double context, double decodes, double length)
    {
        return (tokens > 0 ? 50 : 5) + tokens * (1 + context / 100) + decodes * length / 10;
    }

    /// Two operators a step and eight a layer depend on the tokens.
    static double Step(double tokens, double sequences, double attention)
    {
        return (2 + 2 * 8) * (10 + tokens) + 2 * (100 + 2 * sequences) + 2 * attention;
    }

    fs::path m_root = fs::temp_directory_path() / ("llm cost " + std::to_string(getpid()));
};

Settings
With(Settings settings, const Settings& changes)
{
    for (const auto& [name, value] : changes)
    {
        settings[name] = value;
    }
    return settings;
}

TEST_F(CostModel, LinearAddsFiveTermsWithoutRounding)
{
    const auto model = Linear({{"StepTime", "10ms"},
                               {"SeqTime", "1ms"},
                               {"PrefillTokenTime", "20 us"},
                               {"ContextTokenTime", "0.16ns"},
                               {"AttentionPairTime", "1ps"},
                               {"Scale", "2"}});
    const double pairs = 100 * (50 + 50.5);
    EXPECT_NEAR(Micros(model, Work({{100, 50}}, {1000, 3000})),
                2 * (10000 + 3000 + 2000 + 0.64 + pairs * 1e-6),
                1e-8);
    EXPECT_TRUE(Contains(model->Describe(), "scaled by 2"));
    EXPECT_EQ(model->GetLimits().kvTokens, 0);
}

TEST_F(CostModel, LinearTakesAndGivesTimeValues)
{
    Config::SetDefault("ns3::LlmLinearCostModel::StepTime", TimeValue(NanoSeconds(12'000'001)));
    const auto model = llm::CreateDefaultCostModel();
    model->Initialize();
    EXPECT_DOUBLE_EQ(Micros(model, Decodes(1, 1)), 12000.001);
    TimeValue time;
    model->GetAttribute("StepTime", time);
    EXPECT_EQ(time.Get(), NanoSeconds(12'000'001));
}

TEST_F(CostModel, StepsOfNoDurationAndBadTimesAreRefused)
{
    EXPECT_REFUSED(Linear({}), "no duration");
    EXPECT_REFUSED(Linear({{"StepTime", "1ms"}, {"Scale", "0"}}), "above 0");
    EXPECT_REFUSED(Linear({{"PrefillTokenTime", "1ms"}})->GetCost(Decodes(1, 5)), "no duration");
    EXPECT_REFUSED(Linear({{"StepTime", "1e12s"}})->GetCost(Decodes(1, 5)), "impossible");
    EXPECT_REFUSED(Linear({{"StepTime", "12"}}), "StepTime: '12'");
    EXPECT_REFUSED(Linear({{"SeqTime", "-1ms"}}), "SeqTime");
}

TEST_F(CostModel, DefaultIsTheGpuModelAndKindsDoNotMix)
{
    EXPECT_EQ(llm::CreateDefaultCostModel()->GetInstanceTypeId().GetName(), "ns3::LlmGpuCostModel");
    Config::SetDefault("ns3::LlmLinearCostModel::SeqTime", StringValue("0"));
    Config::SetDefault("ns3::LlmGpuCostModel::Gpu", StringValue("h100"));
    EXPECT_REFUSED(llm::CreateDefaultCostModel(), "only one kind");
}

TEST_F(CostModel, GridInterpolatesClampsAndExtrapolates)
{
    const llm::Grid<1> grid({{{2}, 4}, {{4}, 16}, {{7}, 49}, {{8}, 64}});
    EXPECT_DOUBLE_EQ(grid.At({0}), 4);
    EXPECT_DOUBLE_EQ(grid.At({3}), 10);
    EXPECT_DOUBLE_EQ(grid.At({8}), 64);
    EXPECT_DOUBLE_EQ(grid.At({10}), 64 + 2 * (64 - 16) / 4.0);
}

TEST_F(CostModel, GridFillsHolesFromBothSidesWhereItCan)
{
    // x + y, on two interleaved grids. Clamping along y would make (2, 10) equal (2, 20).
    const llm::Grid<2> grid(
        {{{1, 10}, 11}, {{1, 40}, 41}, {{4, 10}, 14}, {{4, 40}, 44}, {{2, 20}, 22}, {{2, 30}, 32}});
    EXPECT_DOUBLE_EQ(grid.At({2, 10}), 12);
    EXPECT_DOUBLE_EQ(grid.At({3, 35}), 38);
    const llm::Grid<2> corner({{{1, 1}, 2}, {{1, 2}, 3}, {{1, 4}, 5}, {{2, 1}, 3}, {{2, 2}, 4}});
    EXPECT_DOUBLE_EQ(corner.At({2, 4}), 6);
}

TEST_F(CostModel, ProfileAddsUpItsOperators)
{
    const auto model = Gpu(WriteProfile());
    EXPECT_NEAR(Micros(model, Work({}, {100, 300, 500})),
                Step(3, 3, Attention(0, 0, 3, 300)),
                1e-6);
    EXPECT_NEAR(Micros(model, Work({{40, 200}})), Step(40, 1, Attention(40, 200, 0, 0)), 1e-6);
    EXPECT_NEAR(Micros(model, Work({{40, 200}}, {70, 70})),
                Step(42, 3, Attention(40, 200, 2, 70)),
                1e-6);
    // A chunk below the smallest is not blended with the decode-only kernel.
    EXPECT_NEAR(Micros(model, Work({{2, 0}}, {70})), Step(3, 2, Attention(10, 0, 1, 70)), 1e-6);
    EXPECT_TRUE(Contains(model->Describe(), "profile tables"));
    EXPECT_TRUE(Contains(model->Describe(), "not for this GPU and model"));
}

TEST_F(CostModel, ProfileCostsPrefillsByTheirPairs)
{
    const auto model = Gpu(WriteProfile());
    // 10 x 1005.5 + 90 x 45.5 pairs are those of 100 tokens after 91.
    EXPECT_NEAR(Micros(model, Work({{10, 1000}, {90, 0}})),
                Step(100, 2, Attention(100, 91, 0, 0)),
                1e-6);
    const double chunks =
        Attention(100, 0, 0, 0) + Attention(100, 100, 0, 0) + Attention(100, 200, 0, 0);
    EXPECT_NEAR(Micros(model, Work({{300, 0}})), Step(300, 1, chunks), 1e-6);
    EXPECT_NEAR(Micros(model, Work({{300, 0}}, {500})), Step(301, 2, chunks + 50), 1e-6);
}

TEST_F(CostModel, ProfileReportsStepsOutsideItsRange)
{
    const auto model = Gpu(WriteProfile());
    EXPECT_FALSE(model->GetCost(Work({{100, 1000}}, std::vector(8, 1000U))).extrapolated);
    for (const auto& work : {Decodes(9, 10),
                             Decodes(1, 1001),
                             Work({{101, 0}}),
                             Work({{10, 1001}}),
                             Work({{10, 1001}}, {10}),
                             Work({{10, 0}}, {1001}),
                             Work(std::vector(17, Chunk{1, 0}))})
    {
        EXPECT_TRUE(model->GetCost(work).extrapolated);
    }
    EXPECT_NEAR(Micros(model, Work({{50, 9000}}, std::vector(20, 4000U))),
                Step(70, 21, Attention(50, 9000, 20, 4000)),
                1e-6);
}

TEST_F(CostModel, SkewUsesTheBucketOrElseThePooledAlpha)
{
    const auto settings = WriteProfile("tables", R"({"skew_alpha": 0.1})");
    Write("tables/skew_fit.csv",
          "pc,n_label,skew_rate_label,kv_big_label,kp_label,alpha,n_samples\n"
          "0,n<=4,sr<=40%,kvB<=1k,kp=0,0.5,1\n0,n<=4,sr>40%,kvB<=1k,kp=0,-0.2,1\n"
          "16,n<=4,sr<=40%,kvB<=1k,kp<=512,0.9,1\n");
    const auto model = Gpu(settings);
    const auto expect = [&](uint32_t tokens, const std::vector<uint32_t>& contexts, double alpha) {
        const auto work = tokens > 0 ? Work({{tokens, 7}}, contexts) : Work({}, contexts);
        const double skew =
            alpha * static_cast<double>(4UL * work.maxDecodeContext - work.decodeContext) / 10;
        const double even = Attention(tokens, 7, 4, static_cast<double>(work.decodeContext) / 4);
        EXPECT_NEAR(Micros(model, work), Step(tokens + 4, work.GetSequences(), even + skew), 1e-6)
            << alpha;
    };
    expect(0, {100, 100, 100, 1024}, 0.5);
    expect(0, {100, 900, 900, 900}, -0.2);
    expect(16, {100, 100, 100, 900}, 0.9);
    expect(15, {100, 100, 100, 900}, 0.1);
    expect(0, {100, 100, 100, 1025}, 0.1);
}

TEST_F(CostModel, TensorParallelAddsTwoRingAllReducesALayer)
{
    const Settings link{{"TpLinkRate", "16GBps"}, {"TpLinkDelay", "20us"}};
    const double compute = Step(40, 1, Attention(40, 0, 0, 0));
    const double transfer = 40 * 1000 * 2 / 16e3;
    EXPECT_NEAR(Micros(Gpu(With(WriteProfile("a", R"({"tp": 2})"), link)), Work({{40, 0}})),
                compute + 4 * (2 * 20 + transfer),
                1e-6);
    EXPECT_NEAR(Micros(Gpu(With(WriteProfile("b-tp4"), link)), Work({{40, 0}})),
                compute + 4 * (6 * 20 + 1.5 * transfer),
                1e-6);
}

TEST_F(CostModel, ProfileOfAnotherDeploymentIsRefused)
{
    auto named = WriteProfile("rtx4090-llama8b-tp1");
    EXPECT_REFUSED(Gpu(named), "is of llama-3.1-8b, not of llama with");
    named.erase("Model");
    EXPECT_TRUE(Contains(Gpu(named)->Describe(), "llama-3.1-8b on rtx4090"));
    EXPECT_TRUE(Contains(LlmTakeWarnings().at(0), "does not look like"));
    EXPECT_REFUSED(Gpu(With(named, {{"Gpu", "h100"}})), "is of rtx4090, not of h100");
    EXPECT_REFUSED(Gpu(With(named, {{"TensorParallel", "2"}})), "is of tp 1, not of tp 2");
    EXPECT_REFUSED(Gpu(With(named, {{"Kind", "roofline"}})), "exclude");
    EXPECT_REFUSED(Gpu(With(named, {{"MemoryEfficiency", "0.5"}})), "belongs to the roofline");
    WriteProfile("rtx4090-llama8b-tp1", R"({"gpu": "H100"})");
    EXPECT_TRUE(Contains(Gpu(named)->Describe(), "on h100"));

    const auto unnamed = WriteProfile();
    EXPECT_REFUSED(Gpu(With(unnamed, {{"Model", ""}})), "ns3::LlmGpuCostModel::Model");
    EXPECT_REFUSED(Gpu(With(unnamed, {{"Model", "qwen3-32b"}})), "without qk_norm");
    EXPECT_REFUSED(Gpu(With(unnamed, {{"Model", "mixtral-8x7b"}})), "a dense model");
    EXPECT_EQ(Gpu(unnamed)->GetLimits().kvTokens, 0);
    EXPECT_TRUE(Contains(LlmTakeWarnings().back(), "ns3::LlmKvCache::Capacity"));
}

TEST_F(CostModel, DamagedProfileIsRefusedWithThePlace)
{
    const auto damaged = [this](const std::string& file, const std::string& text) {
        const auto settings = WriteProfile();
        Write("tables/" + file, text);
        Gpu(settings);
    };
    const std::string header = "layer,sequences,time_us\n";
    EXPECT_REFUSED(Gpu({{"Profile", (m_root / "none").string()}}), "not a folder");
    EXPECT_REFUSED(damaged("per_sequence.csv", header + "lm_head,1,fast\n"),
                   "line 2, column time_us");
    EXPECT_REFUSED(damaged("per_sequence.csv", header + "lm_head,1,-4\n"), "negative");
    EXPECT_REFUSED(damaged("per_sequence.csv", header + "lm_head,1,4\nlm_head,1,5\n"),
                   "contradicts");
    EXPECT_REFUSED(damaged("per_sequence.csv", header + "lm_head,1,4\n"), "no rows for sampler");
    EXPECT_REFUSED(damaged("per_sequence.csv", header + "router,1,4\n"), "'router'");
    EXPECT_REFUSED(damaged("attention.csv", header + "lm_head,1,4\n"), "prefill_chunk");
    EXPECT_REFUSED(damaged("meta.json", "{\n\"tp\": two}"), "line 2");
    EXPECT_REFUSED(damaged("skew_fit.csv", header), "skew_alpha");
}

TEST_F(CostModel, PresetsHaveThePublishedSizes)
{
    for (const auto& [name, billions, kvBytes] : {std::tuple{"llama-3.1-8b", 8.03, 131072},
                                                  {"Llama-3.1-70B", 70.55, 327680},
                                                  {"llama-2-7b", 6.74, 524288},
                                                  {"llama-2-70b", 68.98, 327680},
                                                  {"qwen3-32b", 32.76, 262144},
                                                  {"qwen3-30b-a3b", 30.53, 98304},
                                                  {"mixtral-8x7b", 46.70, 131072}})
    {
        EXPECT_NEAR(llm::LoadModel(name).GetParameters() / 1e9, billions, 0.005) << name;
        const auto model = Gpu({{"Model", name}, {"Gpu", "h200"}, {"TensorParallel", "2"}});
        EXPECT_EQ(model->GetLimits().kvBytesPerToken, kvBytes) << name;
    }
    EXPECT_REFUSED(Gpu({{"Model", "gpt-5"}}), "llama-3.1-8b, ");
    EXPECT_REFUSED(Gpu({{"Gpu", "b200"}}), "a100, ");
    EXPECT_REFUSED(Gpu({{"Gpu", "h100"}, {"Kind", "fitted"}}), "only for");
    EXPECT_REFUSED(Gpu({{"Kind", "table"}}), "auto, fitted");
    EXPECT_REFUSED(Gpu({{"TensorParallel", "3"}}), "does not divide");
}

TEST_F(CostModel, ConfigIsReadOrRefused)
{
    EXPECT_EQ(llm::LoadModel(WriteConfig()).headSize, 64);
    EXPECT_EQ(llm::LoadModel((m_root / "toy").string()).contextLength, 9000);
    EXPECT_EQ(llm::LoadModel(WriteConfig(R"("head_dim": null)")).headSize, 125);
    EXPECT_EQ(
        llm::LoadModel(
            WriteConfig(
                R"("num_experts": 16, "num_experts_per_tok": 2, "moe_intermediate_size": 700)"))
            .ffn,
        700);
    EXPECT_EQ(
        llm::LoadModel(WriteConfig(R"("num_local_experts": 8, "num_experts_per_tok": 2)")).experts,
        8);
    EXPECT_TRUE(LlmTakeWarnings().empty());
    llm::LoadModel(WriteConfig(R"("sliding_window": 4096)"));
    EXPECT_TRUE(Contains(LlmTakeWarnings().at(0), "sliding window"));
    EXPECT_REFUSED(llm::LoadModel(WriteConfig(R"("kv_lora_rank": 512)")), "latent attention");
    EXPECT_REFUSED(llm::LoadModel(WriteConfig(R"("head_dim": "64")")), "head_dim is not a number");
    EXPECT_REFUSED(llm::LoadModel(WriteConfig(R"("num_experts_per_tok": 2)")), "exceeds");
    EXPECT_REFUSED(llm::LoadModel(Write("empty.json", "{}")), "num_hidden_layers is missing");
    EXPECT_REFUSED(Gpu({{"Model", WriteConfig(R"("quantization_config": {})")}}), "WeightBytes");
}

TEST_F(CostModel, ConfigMayBeInUtf16)
{
    std::string wide = "\xff\xfe";
    std::ifstream config(WriteConfig());
    for (char c = 0; config.get(c);)
    {
        wide += {c, '\0'};
    }
    EXPECT_EQ(llm::LoadModel(Write("wide.json", wide)).contextLength, 9000);
    EXPECT_REFUSED(llm::LoadModel(Write("unmarked.json", wide.substr(2))), "save it as UTF-8");
}

TEST_F(CostModel, MemoryFollowsFromTheSpecifications)
{
    const auto standard = Gpu({});
    EXPECT_TRUE(Contains(standard->Describe(),
                         "fitted coefficients for llama-3.1-8b on rtx4090; validated"));
    const auto tokens = standard->GetLimits().kvTokens;
    EXPECT_NEAR(tokens, 41392, 0.05 * 41392);
    EXPECT_EQ(standard->GetLimits().contextLength, 131072);
    // A GiB holds 8192 tokens of 128 KiB.
    EXPECT_EQ(Gpu({{"Memory", "34"}})->GetLimits().kvTokens, tokens + 9UL * 8192);
    EXPECT_NEAR(Gpu({{"KvValueBytes", "1"}})->GetLimits().kvTokens, 2 * tokens, 16);
    EXPECT_REFUSED(Gpu({{"Model", "llama-3.1-70b"}})->GetLimits(),
                   "0.9 x 24 GiB - 131.41 GiB of weights");
    // Four KV heads on eight ranks are each held twice.
    EXPECT_EQ(
        Gpu({{"Model", "qwen3-30b-a3b"}, {"TensorParallel", "8"}})->GetLimits().kvBytesPerToken,
        2 * 98304);
}

TEST_F(CostModel, RooflineIsBoundByMemoryOrByArithmetic)
{
    const Settings ideal{{"Gpu", "mine"},
                         {"Memory", "200"},
                         {"MemoryBandwidth", "1000"},
                         {"MemoryEfficiency", "1"},
                         {"Teraflops", "1e9"},
                         {"ComputeEfficiency", "1"},
                         {"LayerOverhead", "0"}};
    const double embedding = 128256.0 * 4096;
    const auto memoryBound = Gpu(ideal);
    EXPECT_NEAR(Micros(memoryBound, Decodes(1, 0)), 2 * (8.03e9 - embedding) / 1e6, 10);
    EXPECT_NEAR(Micros(memoryBound, Decodes(4, 10000)) - Micros(memoryBound, Decodes(4, 0)),
                40000 * 131072.0 / 1e6,
                1e-6);

    const auto beside = [&](uint32_t context) {
        return Micros(memoryBound, Work({{8, 0}}, {context}));
    };
    EXPECT_NEAR(beside(10000) - beside(0), 2 * 10000 * 131072.0 / 1e6, 1e-6);

    const auto computeBound = Gpu(
        With(ideal, {{"MemoryBandwidth", "1e12"}, {"Teraflops", "100"}, {"StepOverhead", "1ms"}}));
    const double flops =
        2 * 1000 * (8.03e9 - 2 * embedding) + 2 * embedding + 32 * 4 * 4096.0 * 500500;
    EXPECT_NEAR(Micros(computeBound, Work({{1000, 0}})), flops / 1e8 + 1000, 20);
    EXPECT_TRUE(Contains(computeBound->Describe(), "not validated"));

    // One token reads the active parameters; a second adds the 3/4 of its two experts that are new.
    const auto mixture = Gpu(With(ideal, {{"Model", "mixtral-8x7b"}}));
    EXPECT_NEAR(Micros(mixture, Decodes(1, 0)), 2 * (12.88e9 - 32000.0 * 4096) / 1e6, 20);
    EXPECT_NEAR(Micros(mixture, Decodes(2, 0)) - Micros(mixture, Decodes(1, 0)),
                1.5 * 32 * 3 * 4096.0 * 14336 * 2 / 1e6,
                20);
}

TEST_F(CostModel, RooflineAttributesAreNeverIgnored)
{
    EXPECT_TRUE(Contains(Gpu({{"ComputeEfficiency", "0.5"}})->Describe(), "roofline (0.5 x"));
    EXPECT_TRUE(Contains(Gpu({{"WeightBytes", "1"}})->Describe(), "roofline"));
    EXPECT_REFUSED(Gpu({{"ComputeEfficiency", "0.5"}, {"Kind", "fitted"}}), "ComputeEfficiency");
}

TEST_F(CostModel, CalibrationScalesOnlyTheModelThatItWasFittedFor)
{
    const auto plain = Gpu({});
    const llm::Calibration calibration{plain->GetKey(), 1.25, "a \"b\""};
    const auto path = Write("calibration.json", calibration.ToJson());
    const auto scaled = Gpu({{"Calibration", path}, {"Scale", "2"}});
    EXPECT_DOUBLE_EQ(Micros(scaled, Decodes(3, 100)), 2.5 * Micros(plain, Decodes(3, 100)));
    EXPECT_TRUE(Contains(scaled->Describe(), "calibrated"));
    EXPECT_REFUSED(Gpu({{"Calibration", path}, {"Gpu", "h100"}}), "but this run uses");
    EXPECT_REFUSED(Gpu({{"Calibration", Write("new.json", R"({"format_version": 2})")}}),
                   "reads only 1");
    EXPECT_REFUSED(Gpu({{"Calibration", Write("other.json", R"({"format_version": 1})")}}),
                   "scale");
}

TEST_F(CostModel, PublicProfilesAgreeWithTheOtherKinds)
{
    const char* data = std::getenv("LLM_SERVING_DATA");
    if (!data)
    {
        GTEST_SKIP() << "LLM_SERVING_DATA is not set";
    }
    for (const auto& [folder, gpu, config, ranks] :
         {std::tuple{"rtx4090-llama8b-tp1", "rtx4090", "Llama-3.1-8B", "1"},
          {"pro6000-llama8b-tp1", "pro6000", "Llama-3.1-8B", "1"},
          {"pro6000-qwen32b-tp2", "pro6000", "Qwen3-32B", "2"}})
    {
        const Settings deployment{{"Gpu", gpu},
                                  {"Model", std::string(data) + "/models/" + config + ".json"},
                                  {"TensorParallel", ranks}};
        const auto tables = Gpu({{"Profile", std::string(data) + "/profiles/" + folder}});
        const auto fitted = Gpu(With(deployment, {{"Kind", "fitted"}}));
        const auto roofline = Gpu(With(deployment, {{"Kind", "roofline"}}));
        EXPECT_EQ(tables->GetLimits().kvTokens, fitted->GetLimits().kvTokens);
        for (const auto& work : {Decodes(1, 100),
                                 Decodes(24, 1500),
                                 Decodes(128, 400),
                                 Decodes(2, 60000),
                                 Work({{700, 0}}),
                                 Work({{2000, 4000}}, std::vector(16, 900U)),
                                 Work({{8000, 0}})})
        {
            EXPECT_NEAR(Micros(fitted, work) / Micros(tables, work), 1, 0.07) << folder;
            EXPECT_NEAR(Micros(roofline, work) / Micros(tables, work), 1, 0.2) << folder;
            EXPECT_EQ(fitted->GetCost(work).extrapolated, tables->GetCost(work).extrapolated);
        }
    }
    EXPECT_EQ(llm::LoadModel(std::string(data) + "/models/Qwen3-30B-A3B-Instruct-2507.json").name,
              "qwen3-30b-a3b");
    EXPECT_TRUE(LlmTakeWarnings().empty());
}

} // namespace
