// SPDX-License-Identifier: GPL-2.0-only

// For five minutes, interactive chat alone asks a little more than the server can give. Under
// strict priority, long jobs wait until the chat is over. Aging lets them in 20 s after chat that
// came with them, and the fair order gives their one client its share at once. Chat pays for
// either.

#include "llm-policy-study.h"

using namespace ns3;

int
main(int argc, char* argv[])
{
    return PolicyStudy::Main("starvation", argc, argv, [](PolicyStudy& study) {
        LlmServerHelper server; // 400 tokens a second
        server.SetEngineAttribute("MaxBatch", UintegerValue(8));
        server.SetCostModel("linear", "StepTime", StringValue("20ms"));

        const auto run = [&](const std::string& label) {
            const auto workload = CreateObject<LlmSyntheticWorkload>();
            workload->SetAttribute("Duration", StringValue("300s"));
            workload->SetAttribute(
                "Classes",
                StringValue(
                    "chat: clients=3 rate=4.3 priority=0 promptTokens=200 outputTokens=100;"
                    "jobs: clients=1 rate=0.05 priority=1 promptTokens=2000 outputTokens=500"));
            workload->AssignStreams(0);
            const auto summary = study.Run(label, server, workload, 4);
            for (const auto& name : summary.GetClasses())
            {
                const auto get = [&](const std::string& key) {
                    return summary.Get("class." + name + "." + key);
                };
                PolicyStudy::PrintRow(label + " " + name,
                                      std::lround(get("completed")),
                                      get("mean_ttft_ms") / 1e3,
                                      get("p99_ttft_ms") / 1e3,
                                      get("mean_e2el_ms") / 1e3);
            }
        };
        std::cout << std::fixed << std::setprecision(1);
        PolicyStudy::PrintRow("order, class", "completed", "TTFT, s", "TTFT p99", "e2e, s");
        server.SetQueueOrder("priority");
        run("strict");
        server.SetQueueOrder("priority", "Aging", StringValue("20s"));
        run("aging");
        server.SetQueueOrder("fair");
        run("fair");
    });
}
