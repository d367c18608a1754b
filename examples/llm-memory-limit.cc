// SPDX-License-Identifier: GPL-2.0-only

// Ten requests with prompts on eight seats. Waiting to fill a batch raises throughput and the tail
// of the time to first token; too little memory costs continuous batching its lead.

#include "llm-policy-study.h"

using namespace ns3;

int
main(int argc, char* argv[])
{
    return PolicyStudy::Main("memory-limit", argc, argv, [](PolicyStudy& study) {
        const std::vector<PolicyStudy::Request> requests{{0, 512, 20},
                                                         {0, 1024, 80},
                                                         {0.02, 512, 10},
                                                         {0.04, 4096, 120},
                                                         {0.06, 256, 30},
                                                         {0.08, 2048, 60},
                                                         {0.1, 512, 12},
                                                         {0.12, 8192, 160},
                                                         {0.14, 256, 25},
                                                         {0.16, 512, 25}};
        LlmServerHelper server;
        server.SetEngineAttribute("MaxBatch", UintegerValue(8));
        server.SetCostModel("linear",
                            "StepTime",
                            StringValue("12ms"),
                            "PrefillTokenTime",
                            StringValue("40us"));

        const auto run = [&](const std::string& policy, uint64_t kvTokens) {
            const auto label = policy + "-" + std::to_string(kvTokens);
            server.SetKvCacheAttribute("Capacity", UintegerValue(kvTokens));
            const auto summary = study.Run(label, server, requests).summary;
            PolicyStudy::PrintRow(label,
                                  summary.Get("steps"),
                                  summary.Get("output_throughput"),
                                  summary.Get("median_e2el_ms"),
                                  summary.Get("p95_e2el_ms"),
                                  summary.Get("median_ttft_ms"),
                                  summary.Get("p95_ttft_ms"));
        };
        PolicyStudy::PrintRow("policy-memory",
                              "steps",
                              "tokens/s",
                              "e2e p50, ms",
                              "e2e p95",
                              "TTFT p50",
                              "TTFT p95");
        server.SetScheduler("static");
        run("static", 32768);
        server.SetScheduler("dynamic", "BatchTimeout", StringValue("200ms"));
        run("dynamic", 32768);
        server.SetScheduler("continuous");
        run("continuous", 32768);
        run("continuous", 12000);
    });
}
