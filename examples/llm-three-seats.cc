// SPDX-License-Identifier: GPL-2.0-only

// Five requests, three seats, a second a step. Static batching holds the seats of finished requests
// until the longest is done; continuous batching hands them on at once.

#include "llm-policy-study.h"

using namespace ns3;

int
main(int argc, char* argv[])
{
    return PolicyStudy::Main("three-seats", argc, argv, [](PolicyStudy& study) {
        LlmServerHelper server;
        server.SetEngineAttribute("MaxBatch", UintegerValue(3));
        server.SetCostModel("linear", "StepTime", StringValue("1s"));

        PolicyStudy::PrintRow("", "steps", "seats held", "useful", "finish, s");
        for (const std::string policy : {"static", "continuous"})
        {
            server.SetScheduler(policy);
            const auto run =
                study.Run(policy, server, {{0, 1, 4}, {0, 1, 2}, {0, 1, 6}, {0, 1, 3}, {0, 1, 5}});
            PolicyStudy::PrintRow(policy,
                                  run.summary.Get("steps"),
                                  run.summary.Get("slot_steps"),
                                  run.summary.Get("useful_slot_steps"),
                                  run.ListFinishTimes());
        }
    });
}
