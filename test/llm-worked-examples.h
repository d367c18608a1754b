// SPDX-License-Identifier: GPL-2.0-only

// The workloads of the worked examples in doc/policies.rst, on a bare engine. Each function takes
// the settings of a policy and the figures that it should give.

#ifndef LLM_WORKED_EXAMPLES_H
#define LLM_WORKED_EXAMPLES_H

#include "llm-engine-bench.h"
#include "llm-sample.h"
#include "llm-test-case.h"

#include "ns3/random-variable-stream.h"

namespace ns3::llm
{

/// From the first arrival to the last finish.
inline double
GetDuration(const EngineBench& bench)
{
    return Percentile(bench.GetTimes(FINISHED), 100) - bench.requests[0].sendTime.GetSeconds();
}

inline void
ExpectSteps(Case& test, const EngineBench& bench, double steps, double held, double useful)
{
    const auto stats = bench.engine->GetStats();
    test.Expect("steps", stats.steps, steps);
    test.Expect("seat-steps held", stats.slotSteps, held);
    test.Expect("useful seat-steps", stats.usefulSlotSteps, useful);
}

inline void
CheckThreeSeats(Case& test,
                const std::string& settings,
                const std::vector<double>& finishes,
                int steps,
                int held)
{
    EngineBench bench("MaxBatch=3 StepTime=1s " + settings);
    for (const uint32_t output : {4, 2, 6, 3, 5})
    {
        bench.Add(0, 1, output);
    }
    bench.Run();
    test.ExpectEach("finish", bench.GetTimes(FINISHED), finishes);
    ExpectSteps(test, bench, steps, held, 20);
}

/// Two bursts and a straggler, run on three seats at a second a step.
struct TwoBursts : EngineBench
{
    explicit TwoBursts(const std::string& settings,
                       double timeScale = 1,
                       uint32_t tokenScale = 1,
                       uint32_t longest = 8)
        : EngineBench("MaxBatch=3 StepTime=1s " + settings)
    {
        const int arrivals[]{0, 200, 400, 600, 5000, 5200, 5400, 5600, 12000};
        const uint32_t outputs[]{5, 3, longest, 2, 4, 6, 3, 7, 5};
        for (size_t i = 0; i < 9; ++i)
        {
            Add(MakeRequest(MilliSeconds(arrivals[i] * timeScale), 1, outputs[i] * tokenScale));
        }
        Run();
    }

    void Check(Case& test, const std::vector<double>& finishes, double rate, double queue) const
    {
        test.ExpectEach("finish", GetTimes(FINISHED), finishes);
        test.Expect("requests a second", 9 / GetDuration(*this), rate, 5e-5);
        test.Expect("queue delay", Mean(GetDelays(SCHEDULED)), queue, 5e-4);
    }
};

struct MemoryLimitFigures
{
    double steps;
    double requestRate;
    double tokenRate;
    double endToEnd50;
    double endToEnd95;
    double ttft50;
    double ttft95;
};

inline void
CheckMemoryLimit(Case& test, const std::string& settings, const MemoryLimitFigures& expected)
{
    EngineBench bench("MaxBatch=8 StepTime=12ms PrefillTokenTime=40us Capacity=32768 " + settings);
    const uint32_t arrivals[]{0, 0, 20, 40, 60, 80, 100, 120, 140, 160};
    const uint32_t prompts[]{512, 1024, 512, 4096, 256, 2048, 512, 8192, 256, 512};
    const uint32_t outputs[]{20, 80, 10, 120, 30, 60, 12, 160, 25, 25};
    for (size_t i = 0; i < 10; ++i)
    {
        bench.Add(MakeRequest(MilliSeconds(arrivals[i]), prompts[i], outputs[i]));
    }
    bench.Run();
    const auto stats = bench.engine->GetStats();
    const auto endToEnd = bench.GetDelays(FINISHED);
    const auto ttft = bench.GetDelays(FIRST_TOKEN);
    const double duration = GetDuration(bench);
    test.Expect("steps", stats.steps, expected.steps);
    test.Expect("requests a second", 10 / duration, expected.requestRate, 5e-5);
    test.Expect("tokens a second", stats.outputTokens / duration, expected.tokenRate, 5e-3);
    test.Expect("end-to-end p50", 1e3 * Percentile(endToEnd, 50), expected.endToEnd50, 1e-6);
    test.Expect("end-to-end p95", 1e3 * Percentile(endToEnd, 95), expected.endToEnd95, 1e-6);
    test.Expect("TTFT p50", 1e3 * Percentile(ttft, 50), expected.ttft50, 1e-6);
    test.Expect("TTFT p95", 1e3 * Percentile(ttft, 95), expected.ttft95, 1e-6);
}

/// A minute of random traffic, 120 times over. Each figure has a value for each time.
struct RandomTraffic
{
    RandomTraffic(const std::string& settings, double rate, double sigma)
    {
        const auto gap = CreateObject<ExponentialRandomVariable>();
        const auto prompt = CreateObject<UniformRandomVariable>();
        const auto output = CreateObject<LogNormalRandomVariable>();
        gap->SetStream(1);
        prompt->SetStream(2);
        output->SetStream(3);
        for (int seed = 0; seed < 120; ++seed)
        {
            EngineBench bench("MaxBatch=8 StepTime=20ms SeqTime=2ms PrefillTokenTime=50us " +
                              settings);
            for (double time = 0; (time += gap->GetValue(1 / rate, 0)) < 60;)
            {
                const auto tokens = std::lround(output->GetValue(std::log(80), sigma));
                bench.Add(time, prompt->GetInteger(200, 600), std::clamp(tokens, 1L, 1200L));
            }
            bench.Run();
            const auto stats = bench.engine->GetStats();
            tokenRate.push_back(stats.outputTokens / GetDuration(bench));
            ttft.push_back(Mean(bench.GetDelays(FIRST_TOKEN)));
            endToEnd.push_back(Mean(bench.GetDelays(FINISHED)));
            seatEfficiency.push_back(1.0 * stats.usefulSlotSteps / stats.slotSteps);
        }
    }

    std::vector<double> tokenRate;
    std::vector<double> ttft;
    std::vector<double> endToEnd;
    std::vector<double> seatEfficiency;
};

/// The token rate is at 2 requests a second, and the latencies at 1.5.
inline void
CheckRandomTraffic(Case& test,
                   const std::string& settings,
                   double tokenRate,
                   double ttft,
                   double endToEnd)
{
    // An expected figure is itself a mean of 60 seeds.
    const auto expectMean = [&](const char* what, const std::vector<double>& values, double mean) {
        const double error = StandardDeviation(values) * std::sqrt(1.0 / 60 + 1.0 / values.size());
        test.Expect(what, Mean(values), mean, 3 * error);
    };
    expectMean("tokens a second", RandomTraffic(settings, 2, 0.9).tokenRate, tokenRate);
    const RandomTraffic lighter(settings, 1.5, 0.9);
    expectMean("TTFT", lighter.ttft, ttft);
    expectMean("end-to-end", lighter.endToEnd, endToEnd);
}

/// The requests take 4 12 6 3, 5 16 4 8, 2 15 7 4 and 9 5 steps: 100 in all.
inline void
CheckFewerGaps(Case& test,
               const std::string& settings,
               const std::vector<double>& finishes,
               int steps,
               int held,
               int lastFirstToken)
{
    EngineBench bench("MaxBatch=4 StepTime=1s PrefillChunk=100 " + settings);
    const uint32_t chunks[]{2, 1, 3, 2, 1, 4, 2, 3, 1, 2, 3, 1, 2, 3};
    const uint32_t outputs[]{3, 12, 4, 2, 5, 13, 3, 6, 2, 14, 5, 4, 8, 3};
    for (size_t i = 0; i < 14; ++i)
    {
        bench.Add(0, 100 * chunks[i], outputs[i]);
    }
    bench.Run();
    test.ExpectEach("finish", bench.GetTimes(FINISHED), finishes);
    ExpectSteps(test, bench, steps, held, 100);
    test.Expect("last first token", bench.GetTimes(FIRST_TOKEN).back(), lastFirstToken);
}

} // namespace ns3::llm

#endif // LLM_WORKED_EXAMPLES_H
