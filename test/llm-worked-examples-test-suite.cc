// SPDX-License-Identifier: GPL-2.0-only

// The worked examples of doc/policies.rst on a bare engine. The expected figures were computed by
// hand or by independent models.

#include "llm-engine-bench.h"
#include "llm-sample.h"

#include "ns3/random-variable-stream.h"
#include "ns3/test.h"

namespace ns3::llm
{

namespace
{

/// Checks that all examples use.
class WorkedExample : public TestCase
{
  public:
    explicit WorkedExample(const std::string& name)
        : TestCase(name)
    {
    }

  protected:
    /// The tolerance is half of the last digit that the expected figure shows.
    void Expect(const std::string& what, double actual, double expected, double tolerance = 1e-9)
    {
        NS_TEST_EXPECT_MSG_EQ_TOL(actual, expected, tolerance, what);
    }

    void ExpectFinishes(const std::string& what,
                        const EngineBench& bench,
                        const std::vector<double>& expected)
    {
        const auto actual = bench.GetTimes(FINISHED);
        NS_TEST_ASSERT_MSG_EQ(actual.size(), expected.size(), what);
        for (size_t i = 0; i < actual.size(); ++i)
        {
            Expect(what + ": finish of request " + std::to_string(i), actual[i], expected[i]);
        }
    }

    void ExpectSteps(const std::string& what,
                     const EngineBench& bench,
                     double steps,
                     double held,
                     double useful)
    {
        const auto stats = bench.engine->GetStats();
        Expect(what + ": steps", stats.steps, steps);
        Expect(what + ": seat-steps held", stats.slotSteps, held);
        Expect(what + ": useful seat-steps", stats.usefulSlotSteps, useful);
    }

    /// From the first arrival to the last finish.
    static double GetDuration(const EngineBench& bench)
    {
        return Percentile(bench.GetTimes(FINISHED), 100) - bench.requests[0].sendTime.GetSeconds();
    }
};

class ThreeSeats : public WorkedExample
{
  public:
    ThreeSeats()
        : WorkedExample("Five requests, three seats")
    {
    }

  private:
    void DoRun() override
    {
        Check("Static", {4, 2, 6, 9, 11}, 11, 28);
        Check("Continuous", {4, 2, 6, 5, 9}, 9, 20);
    }

    void Check(const std::string& policy, const std::vector<double>& finishes, int steps, int held)
    {
        EngineBench bench("MaxBatch=3 StepTime=1s Scheduler=" + policy);
        for (const uint32_t output : {4, 2, 6, 3, 5})
        {
            bench.Add(0, 1, output);
        }
        bench.Run();
        ExpectFinishes(policy, bench, finishes);
        ExpectSteps(policy, bench, steps, held, 20);
    }
};

class TwoBursts : public WorkedExample
{
  public:
    TwoBursts()
        : WorkedExample("Two bursts and a straggler")
    {
    }

  private:
    struct Delays
    {
        std::vector<double> queue;
        std::vector<double> endToEnd;
    };

    void DoRun() override
    {
        const std::string full = "Scheduler=Static WaitForFull=true HoldReplies=true";
        const std::string dynamic = "Scheduler=Dynamic HoldReplies=true BatchTimeout=";
        const std::vector<double> threeBatches{8.4, 8.4, 8.4, 14.4, 14.4, 14.4, 21.4, 21.4, 21.4};
        Check(full, 1, threeBatches, 0.4206, 3.911);
        Check(dynamic + "1s", 1, threeBatches, 0.4206, 3.911);
        Check(dynamic + "0.3s",
              1,
              {5.3, 5.3, 13.3, 13.3, 13.3, 20.3, 20.3, 20.3, 25.3},
              0.3557,
              4.7);
        Check(dynamic + "0s", 1, {5, 13, 13, 13, 19, 19, 19, 26, 26}, 0.3462, 6.4);
        Check("", 1, {5, 4, 9, 6, 9, 12, 12, 16, 17}, 0.5294, 1.4);
        Check("StepTime=0.2s", 5, {5, 3.2, 8.4, 5.2, 9, 11.2, 11.4, 16, 17}, 0.5294, 1.0);

        // Squeezed to an instant, the three batches of 8, 6 and 7 s start at 0, 8 and 14 s.
        const auto squeezed = Vary(full, 0, 8);
        Expect("squeezed: queue", Mean(squeezed.queue), 22 / 3.0);
        Expect("squeezed: service", Mean(squeezed.endToEnd) - Mean(squeezed.queue), 7);

        // With a reply of 40 tokens, static delays everybody by 32 s. Continuous shares the other
        // two seats, which finish at 5, 4, 6, 9, 12, 12, 19 and 17 s.
        const auto plain = Vary(full, 1, 8);
        const auto heldUp = Vary(full, 1, 40);
        const auto passing = Vary("", 1, 40);
        const std::vector<double> expected{5, 3.8, 40.6, 5.4, 4, 6.8, 6.6, 13.4, 5};
        for (size_t i = 0; i < expected.size(); ++i)
        {
            Expect("one long reply, static", heldUp.endToEnd[i], plain.endToEnd[i] + 32);
            Expect("one long reply, continuous", passing.endToEnd[i], expected[i]);
        }
    }

    static void AddRequests(EngineBench& bench,
                            double timeScale,
                            uint32_t tokenScale,
                            uint32_t longest)
    {
        const std::vector<std::pair<int, uint32_t>> trace{{0, 5},
                                                          {200, 3},
                                                          {400, longest},
                                                          {600, 2},
                                                          {5000, 4},
                                                          {5200, 6},
                                                          {5400, 3},
                                                          {5600, 7},
                                                          {12000, 5}};
        for (const auto& [ms, output] : trace)
        {
            bench.Add(MakeRequest(MilliSeconds(ms * timeScale), 1, output * tokenScale));
        }
    }

    void Check(const std::string& settings,
               uint32_t tokenScale,
               const std::vector<double>& finishes,
               double throughput,
               double queue)
    {
        EngineBench bench("MaxBatch=3 StepTime=1s " + settings);
        AddRequests(bench, 1, tokenScale, 8);
        bench.Run();
        ExpectFinishes(settings, bench, finishes);
        Expect(settings + ": requests/s", 9 / GetDuration(bench), throughput, 5e-5);
        Expect(settings + ": queue delay", Mean(bench.GetDelays(SCHEDULED)), queue, 5e-4);
    }

    static Delays Vary(const std::string& settings, double timeScale, uint32_t longest)
    {
        EngineBench bench("MaxBatch=3 StepTime=1s " + settings);
        AddRequests(bench, timeScale, 1, longest);
        bench.Run();
        return {bench.GetDelays(SCHEDULED), bench.GetDelays(FINISHED)};
    }
};

class MemoryLimit : public WorkedExample
{
  public:
    MemoryLimit()
        : WorkedExample("Ten requests with prompts and a memory limit")
    {
    }

  private:
    struct Row
    {
        std::string settings;
        double steps;
        double requestRate;
        double tokenRate;
        double endToEnd50;
        double endToEnd95;
        double ttft50;
        double ttft95;
    };

    void DoRun() override
    {
        Check({"Scheduler=Static", 240, 2.7802, 150.69, 1826.8, 3296.8, 1578.8, 1659.8});
        Check({"Scheduler=Dynamic BatchTimeout=200ms",
               185,
               3.2714,
               177.31,
               1606.08,
               2907.8,
               788.08,
               2619.8});
        Check({"Scheduler=Continuous", 162, 3.7583, 203.70, 1026.8, 2355.4, 431.04, 720.384});
        Check({"Capacity=12000", 281, 2.4457, 132.56, 1170.4, 3230.8, 277.2, 2051.8});
    }

    void Check(const Row& row)
    {
        const auto& name = row.settings;
        EngineBench bench("MaxBatch=8 StepTime=12ms PrefillTokenTime=40us Capacity=32768 " + name);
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
        Expect(name + ": steps", stats.steps, row.steps);
        Expect(name + ": requests/s", 10 / GetDuration(bench), row.requestRate, 5e-5);
        Expect(name + ": tokens/s", stats.outputTokens / GetDuration(bench), row.tokenRate, 5e-3);
        Expect(name + ": end-to-end p50", 1e3 * Percentile(endToEnd, 50), row.endToEnd50, 1e-6);
        Expect(name + ": end-to-end p95", 1e3 * Percentile(endToEnd, 95), row.endToEnd95, 1e-6);
        Expect(name + ": TTFT p50", 1e3 * Percentile(ttft, 50), row.ttft50, 1e-6);
        Expect(name + ": TTFT p95", 1e3 * Percentile(ttft, 95), row.ttft95, 1e-6);
    }
};

class RandomTraffic : public WorkedExample
{
  public:
    RandomTraffic()
        : WorkedExample("A minute of random traffic")
    {
    }

  private:
    /// A value for each seed.
    struct Figures
    {
        std::vector<double> tokenRate;
        std::vector<double> ttft;
        std::vector<double> endToEnd;
        std::vector<double> seatEfficiency;
    };

    void DoRun() override
    {
        ExpectMean("static tokens/s", Measure("Static", 2, 0.9).tokenRate, 105.5);
        ExpectMean("continuous tokens/s", Measure("Continuous", 2, 0.9).tokenRate, 183.8);
        const auto batched = Measure("Static", 1.5, 0.9);
        ExpectMean("static TTFT", batched.ttft, 18.9);
        ExpectMean("static end-to-end", batched.endToEnd, 22.3);
        const auto continuous = Measure("Continuous", 1.5, 0.9);
        ExpectMean("continuous TTFT", continuous.ttft, 0.48);
        ExpectMean("continuous end-to-end", continuous.endToEnd, 4.29);

        // The mean of a reply over the mean of the longest of eight is about a third; short batches
        // do better.
        const double efficiency = Mean(batched.seatEfficiency);
        Expect("static wastes half of its seats or more", efficiency, 0.43, 0.07);
        NS_TEST_EXPECT_MSG_GT(Mean(Measure("Static", 1.5, 0.3).seatEfficiency),
                              efficiency + 0.2,
                              "even replies waste less");
    }

    /// The expected figure is itself a mean of 60 seeds.
    void ExpectMean(const std::string& what, const std::vector<double>& values, double expected)
    {
        const double error = StandardDeviation(values) * std::sqrt(1.0 / 60 + 1.0 / values.size());
        Expect(what, Mean(values), expected, 3 * error);
    }

    static Figures Measure(const std::string& policy, double rate, double sigma)
    {
        const auto gap = CreateObject<ExponentialRandomVariable>();
        const auto prompt = CreateObject<UniformRandomVariable>();
        const auto output = CreateObject<LogNormalRandomVariable>();
        gap->SetStream(1);
        prompt->SetStream(2);
        output->SetStream(3);

        Figures figures;
        for (int seed = 0; seed < 120; ++seed)
        {
            EngineBench bench(
                "MaxBatch=8 StepTime=20ms SeqTime=2ms PrefillTokenTime=50us Scheduler=" + policy);
            for (double time = 0; (time += gap->GetValue(1 / rate, 0)) < 60;)
            {
                const auto tokens = std::lround(output->GetValue(std::log(80), sigma));
                bench.Add(time, prompt->GetInteger(200, 600), std::clamp(tokens, 1L, 1200L));
            }
            bench.Run();
            const auto stats = bench.engine->GetStats();
            figures.tokenRate.push_back(stats.outputTokens / GetDuration(bench));
            figures.ttft.push_back(Mean(bench.GetDelays(FIRST_TOKEN)));
            figures.endToEnd.push_back(Mean(bench.GetDelays(FINISHED)));
            figures.seatEfficiency.push_back(1.0 * stats.usefulSlotSteps / stats.slotSteps);
        }
        return figures;
    }
};

class FewerGaps : public WorkedExample
{
  public:
    FewerGaps()
        : WorkedExample("The same work, fewer gaps")
    {
    }

  private:
    // The requests take 4 12 6 3, 5 16 4 8, 2 15 7 4 and 9 5 steps: 100 in all.
    void DoRun() override
    {
        Check("Static", {4, 12, 6, 3, 17, 28, 16, 20, 30, 43, 35, 32, 52, 48}, 52, 190, 46);
        Check("Continuous", {4, 12, 6, 3, 8, 20, 10, 16, 12, 27, 19, 20, 28, 25}, 28, 100, 23);
    }

    void Check(const std::string& policy,
               const std::vector<double>& finishes,
               int steps,
               int held,
               int lastFirstToken)
    {
        EngineBench bench("MaxBatch=4 StepTime=1s PrefillChunk=100 Scheduler=" + policy);
        const uint32_t chunks[]{2, 1, 3, 2, 1, 4, 2, 3, 1, 2, 3, 1, 2, 3};
        const uint32_t outputs[]{3, 12, 4, 2, 5, 13, 3, 6, 2, 14, 5, 4, 8, 3};
        for (size_t i = 0; i < 14; ++i)
        {
            bench.Add(0, 100 * chunks[i], outputs[i]);
        }
        bench.Run();
        ExpectFinishes(policy, bench, finishes);
        ExpectSteps(policy, bench, steps, held, 100);
        Expect(policy + ": last first token", bench.GetTimes(FIRST_TOKEN).back(), lastFirstToken);
    }
};

class WorkedExamplesTestSuite : public TestSuite
{
  public:
    WorkedExamplesTestSuite()
        : TestSuite("llm-worked-examples")
    {
        AddTestCase(new ThreeSeats);
        AddTestCase(new TwoBursts);
        AddTestCase(new MemoryLimit);
        AddTestCase(new RandomTraffic);
        AddTestCase(new FewerGaps);
    }
};

WorkedExamplesTestSuite g_workedExamplesTestSuite;

} // namespace

} // namespace ns3::llm
