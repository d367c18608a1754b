// SPDX-License-Identifier: GPL-2.0-only

// Fits the scale of a cost model to a measured run:
//   llm-calibrate --measured=run.json --gpu=h100 --maxBatch=1024 --save=h100.json
//   llm-sim --calibration=h100.json --gpu=h100

#include "ns3/llm-serving-module.h"

int
main(int argc, char* argv[])
{
    ns3::LlmExperimentHelper experiment;
    experiment.SetDefault("policy", "chunked");
    experiment.SetDefault("network", "none");
    return ns3::LlmCalibrationHelper::Main(experiment, {argv, argv + argc});
}
