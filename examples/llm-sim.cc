// SPDX-License-Identifier: GPL-2.0-only

// Compares batching policies, sweeps settings and searches for capacity. See --help.

#include "ns3/llm-serving-module.h"

int
main(int argc, char* argv[])
{
    ns3::LlmExperimentHelper experiment(
        "Simulates LLM inference servers and their clients, and compares batching policies.");
    // Some prompts outgrow a step's token budget, which is where chunked differs from continuous.
    experiment.SetDefault("promptTokens", "ns3::UniformRandomVariable[Min=256|Max=3072]");
    experiment.SetDefault("outputTokens", "ns3::ExponentialRandomVariable[Mean=64]");
    return experiment.Main(argc, argv);
}
