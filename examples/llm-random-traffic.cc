// SPDX-License-Identifier: GPL-2.0-only

// A minute of Poisson traffic on eight seats, as the mean of 60 seeds. The more the lengths of
// replies vary (sigma), the more of the seats that static batching holds are idle.

#include "llm-policy-study.h"

using namespace ns3;

namespace
{

constexpr int SEEDS = 60;

void
Measure(PolicyStudy& study,
        const std::string& policy,
        const std::string& rate,
        const std::string& sigma)
{
    LlmServerHelper server;
    server.SetScheduler(policy);
    server.SetEngineAttribute("MaxBatch", UintegerValue(8));
    server.SetCostModel("linear",
                        "StepTime",
                        StringValue("20ms"),
                        "SeqTime",
                        StringValue("2ms"),
                        "PrefillTokenTime",
                        StringValue("50us"));

    const std::string name = policy + "-" + rate + "-" + sigma;
    std::vector<LlmSummary> runs;
    int64_t stream = 0;
    for (int seed = 0; seed < SEEDS; ++seed)
    {
        const auto workload = CreateObject<LlmSyntheticWorkload>();
        workload->SetAttribute("Rate", StringValue(rate));
        workload->SetAttribute("Duration", StringValue("60s"));
        workload->SetAttribute("PromptTokens",
                               StringValue("ns3::UniformRandomVariable[Min=200|Max=600]"));
        // The median is exp(Mu), or 80.
        workload->SetAttribute(
            "OutputTokens",
            StringValue("ns3::LogNormalRandomVariable[Mu=4.382|Sigma=" + sigma + "]"));
        workload->SetAttribute("MaxOutputTokens", UintegerValue(1200));
        stream += workload->AssignStreams(stream);
        runs.push_back(study.Run(seed == 0 ? name : "", server, workload, 1));
        std::cerr.setstate(std::ios::failbit); // The table counts further warnings of saturation
    }
    std::cerr.clear();

    const auto mean = [&](const std::string& key) {
        double sum = 0;
        for (const auto& run : runs)
        {
            sum += run.Get(key);
        }
        return sum / SEEDS;
    };
    PolicyStudy::PrintRow(name,
                          mean("output_throughput"),
                          mean("mean_ttft_ms") / 1e3,
                          mean("mean_e2el_ms") / 1e3,
                          100 * (1 - mean("seat_efficiency")),
                          std::lround(SEEDS * mean("saturated")));
}

} // namespace

int
main(int argc, char* argv[])
{
    return PolicyStudy::Main("random-traffic", argc, argv, [](PolicyStudy& study) {
        std::cout << std::fixed << std::setprecision(2);
        PolicyStudy::PrintRow("policy-rate-sigma",
                              "tokens/s",
                              "TTFT, s",
                              "e2e, s",
                              "idle, %",
                              "saturated");
        for (const auto& [rate, sigma] : {std::pair{"2", "0.9"}, {"1.5", "0.9"}, {"1.5", "0.3"}})
        {
            Measure(study, "static", rate, sigma);
            Measure(study, "continuous", rate, sigma);
        }
    });
}
