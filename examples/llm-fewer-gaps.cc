// SPDX-License-Identifier: GPL-2.0-only

// Fourteen requests on four seats, a second a step, 100 prompt tokens of a request a step. Both
// policies do the same work; only the gaps differ.

#include "llm-policy-study.h"

using namespace ns3;

int
main(int argc, char* argv[])
{
    return PolicyStudy::Main("fewer-gaps", argc, argv, [](PolicyStudy& study) {
        const std::vector<PolicyStudy::Request> requests{{0, 200, 3},
                                                         {0, 100, 12},
                                                         {0, 300, 4},
                                                         {0, 200, 2},
                                                         {0, 100, 5},
                                                         {0, 400, 13},
                                                         {0, 200, 3},
                                                         {0, 300, 6},
                                                         {0, 100, 2},
                                                         {0, 200, 14},
                                                         {0, 300, 5},
                                                         {0, 100, 4},
                                                         {0, 200, 8},
                                                         {0, 300, 3}};
        LlmServerHelper server;
        server.SetEngineAttribute("MaxBatch", UintegerValue(4));
        server.SetCostModel("linear", "StepTime", StringValue("1s"));

        std::cout << std::setprecision(3);
        PolicyStudy::PrintRow("", "steps", "useful", "at work, %", "mean e2e, s", "last TTFT");
        for (const std::string policy : {"static", "continuous"})
        {
            server.SetScheduler(policy, "PrefillChunk", UintegerValue(100));
            const auto [summary, outcomes] = study.Run(policy, server, requests);
            PolicyStudy::PrintRow(policy,
                                  summary.Get("steps"),
                                  summary.Get("useful_slot_steps"),
                                  100 * summary.Get("seat_occupancy"),
                                  summary.Get("mean_e2el_ms") / 1e3,
                                  outcomes.back().firstToken.value().GetSeconds());
        }
    });
}
