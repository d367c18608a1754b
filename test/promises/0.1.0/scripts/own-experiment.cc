// SPDX-License-Identifier: GPL-2.0-only

// The built-in workloads, and a script with flags of its own around the experiment helpers.

#include "check.h"

#include "ns3/llm-calibration-helper.h"
#include "ns3/llm-experiment-helper.h"
#include "ns3/llm-paced-workload.h"
#include "ns3/llm-serving-module.h"
#include "ns3/llm-synthetic-workload.h"
#include "ns3/llm-trace-workload.h"
#include "ns3/network-module.h"

#include <filesystem>
#include <fstream>

using namespace ns3;

/// Requests a second apart, at a server that takes 20 ms a step.
void
WriteMeasuredRun()
{
    std::ofstream file("experiment/measured.csv");
    file << "arrival_s,prompt_tokens,output_tokens,ttft_s,e2e_s\n";
    for (int i = 0; i < 8; ++i)
    {
        file << i << ",10,5,0.02,0.1\n";
    }
}

void
ReadWorkloads()
{
    auto trace = CreateObject<LlmTraceWorkload>();
    trace->SetAttribute("File", StringValue("experiment/measured.csv"));
    const LlmTraceWorkload::Info info = trace->GetInfo();
    CHECK(!info.format.empty() && info.timeUnit == "s" && info.span == Seconds(7));
    CHECK(info.requests == 8 && info.skippedRows == 0 && info.clients == 0);
    CHECK(info.promptTokens == 80 && info.outputTokens == 40);

    Ptr<LlmPacedWorkload> loop = CreateObject<LlmSyntheticWorkload>();
    loop->SetAttribute("Concurrency", UintegerValue(1));
    loop->SetAttribute("NumRequests", UintegerValue(2));
    loop->SetAttribute("ThinkTime", TimeValue(Seconds(2)));
    loop->SetAttribute("PromptTokens", UintegerValue(12));
    loop->SetAttribute(
        "OutputTokens",
        PointerValue(
            CreateObjectWithAttributes<ConstantRandomVariable>("Constant", DoubleValue(4))));
    CHECK(loop->AssignStreams(0) > 0);
    loop->Start(2);
    CHECK(loop->GetFeedback() == LlmWorkload::Feedback::ANY_CLIENT);
    CHECK(loop->GetRequestCount() == 2U && !loop->GetDescription().empty());
    const LlmRequest first = loop->Next().value();
    CHECK(first.promptTokens == 12 && first.outputTokens == 4 && !loop->Next());
    LlmClientOutcome outcome;
    outcome.status = LlmStatus::COMPLETED;
    CHECK(loop->NextAfter(first, outcome, Seconds(1)).value().sendTime == Seconds(3));
    loop->Finish();
    Simulator::Destroy();
}

/// Two requests of five steps on one seat end after 5 and 10 steps. Each flag doubles the step.
void
RunExperiment()
{
    bool twice = false;
    uint32_t count = 1;
    double factor = 1;
    std::string length;
    Time step = MilliSeconds(5);
    DataRate rate("1bps");

    LlmExperimentHelper experiment("A script of a user.");
    experiment.AddFlag("twice", "A switch.", &twice);
    experiment.AddFlag("count", "A count.", &count);
    experiment.AddFlag("factor", "A number.", &factor);
    experiment.AddFlag("length", "A text.", &length);
    experiment.AddFlag("step", "A time.", LlmExperimentHelper::Variable(&step));
    experiment.AddFlag("speed", "A rate.", &rate);
    experiment.AddFlag("seats", "ns3::LlmEngine::MaxBatch");
    experiment.SetDefault("policy", "static,continuous");
    experiment.SetWorkload([&]() -> Ptr<LlmWorkload> {
        auto workload = CreateObject<LlmSyntheticWorkload>();
        workload->SetAttribute("Rate", DoubleValue(1e9));
        workload->SetAttribute("NumRequests", UintegerValue(2));
        workload->SetAttribute("OutputTokens", StringValue(length));
        return workload;
    });
    experiment.SetScenario([&](const LlmExperimentHelper::Run& run) {
        const double scale = (twice ? 2 : 1) * count * factor * rate.GetBitRate();
        LlmServerHelper servers;
        servers.SetCostModel("linear", "StepTime", TimeValue(step), "Scale", DoubleValue(scale));
        NodeContainer nodes(2);
        LlmClientHelper(servers.Install(nodes.Get(0)).Get(0)).Install(nodes.Get(1), run.workload);
    });
    const LlmExperimentHelper::RunCallback start = [](const LlmExperimentHelper::Run& run) {
        std::ofstream(run.folder + "/start.txt") << run.policy;
        Simulator::Schedule(Seconds(1000), [] { throw LlmError("the run was not stopped"); });
    };
    experiment.SetStartCallback(start);
    experiment.SetEndCallback([](const LlmExperimentHelper::Run& run) {
        std::filesystem::rename(run.folder + "/start.txt", run.folder + "/end.txt");
    });
    experiment.EnableStopWhenAnswered();

    std::vector<std::string> words{"own-experiment",
                                   "--twice",
                                   "--count=2",
                                   "--factor=2",
                                   "--length=5",
                                   "--step=10ms",
                                   "--speed=2bps",
                                   "--seats=1",
                                   "--out=experiment/own"};
    std::vector<char*> argv;
    for (auto& word : words)
    {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);
    CHECK(experiment.Main(static_cast<int>(words.size()), argv.data()) == 0);
    for (const std::string policy : {"static", "continuous"})
    {
        const auto summary = LlmSummary::Read("experiment/own/" + policy);
        CHECK(IsNear(summary.Get("mean_e2el_ms"), 7.5 * 160, 1e-3));
        std::string written;
        std::ifstream("experiment/own/" + policy + "/end.txt") >> written;
        CHECK(written == policy);
    }
}

void
Calibrate()
{
    LlmExperimentHelper calibration;
    calibration.SetDefault("policy", "chunked");
    calibration.SetDefault("network", "none");
    CHECK(LlmCalibrationHelper::Main(calibration,
                                     {"calibrate",
                                      "--measured=experiment/measured.csv",
                                      "--save=experiment/scale.json",
                                      "--stepTime=10ms"}) == 0);
    CHECK(LlmExperimentHelper().Main({"replay",
                                      "--trace=experiment/measured.csv",
                                      "--calibration=experiment/scale.json",
                                      "--stepTime=10ms",
                                      "--network=none",
                                      "--policy=chunked",
                                      "--out=experiment/replay"}) == 0);
    CHECK(IsNear(LlmSummary::Read("experiment/replay/chunked").Get("mean_e2el_ms"), 100, 0.1));
    CHECK(LlmExperimentHelper().Main({"replay", "--noSuchFlag=1"}) == 1);
}

int
main()
{
    std::filesystem::remove_all("experiment");
    std::filesystem::create_directory("experiment");
    WriteMeasuredRun();
    RunExperiment();
    Calibrate();
    ReadWorkloads();
    return 0;
}
