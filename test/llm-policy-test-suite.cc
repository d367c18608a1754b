// SPDX-License-Identifier: GPL-2.0-only

// A suite for each batching policy, and one for the queue orders, on a bare engine. The expected
// figures come from arithmetic or from independent models.

#include "llm-worked-examples.h"

namespace ns3::llm
{

namespace
{

struct Arrival
{
    double seconds;
    uint32_t promptTokens;
    uint32_t outputTokens;
    int32_t priority{0};
    uint32_t client{0};
};

/// At a second a step. A request that never finishes has -1.
Case::Body
Finishes(const std::string& settings,
         const std::vector<Arrival>& arrivals,
         const std::vector<double>& finishes)
{
    return [=](Case& test) {
        EngineBench bench("StepTime=1s " + settings);
        for (const auto& arrival : arrivals)
        {
            auto& request = bench.Add(arrival.seconds, arrival.promptTokens, arrival.outputTokens);
            request.priority = arrival.priority;
            request.client = arrival.client;
        }
        bench.Run();
        test.ExpectEach("finish", bench.GetTimes(FINISHED), finishes);
    };
}

/// Two requests of 8 + 12 tokens in 32 tokens of memory. In blocks they fit for nine steps; the
/// second then waits for the first to end at 12 s, and makes its last three tokens.
Case::Body
OutgrowMemory(const std::string& settings, const std::vector<double>& finishes)
{
    return Finishes("Capacity=32 BlockSize=4 " + settings, {{0, 8, 12}, {0, 8, 12}}, finishes);
}

/// A prompt of 250 tokens comes when a reply of 5 tokens has had its first.
Case::Body
InterruptReply(const std::string& settings, const std::vector<double>& finishes)
{
    return Finishes("TokenBudget=100 " + settings, {{0, 10, 5}, {1, 250, 2}}, finishes);
}

/// Only whole blocks of 16 are reused, and a prompt's last token is always computed.
Case::Body
ReusePrefix(const std::string& settings)
{
    return [=](Case& test) {
        EngineBench bench("StepTime=1s PrefillTokenTime=1ms " + settings);
        bench.Add(0, 64, 1).segments = {{1, 64}};
        bench.Add(10, 64, 1).segments = {{1, 64}};
        bench.Add(20, 65, 1).segments = {{1, 64}};
        bench.Add(30, 64, 1).segments = {{2, 64}};
        bench.Run();
        test.ExpectEach("TTFT", bench.GetDelays(FIRST_TOKEN), {1.064, 1.016, 1.001, 1.064});
    };
}

const std::vector<double> THREE_FULL_BATCHES{8.4, 8.4, 8.4, 14.4, 14.4, 14.4, 21.4, 21.4, 21.4};
const std::string STATIC = "Scheduler=Static ";
const std::string FULL_BATCHES = STATIC + "WaitForFull=true HoldReplies=true";

Suite g_staticSuite(
    "llm-policy-static",
    {{"five requests, three seats",
      [](Case& test) {
          CheckThreeSeats(test, STATIC, {4, 2, 6, 9, 11}, 11, 28);
      }},
     {"two bursts, in full batches",
      [](Case& test) { TwoBursts(FULL_BATCHES).Check(test, THREE_FULL_BATCHES, 0.4206, 3.911); }},
     {"squeezed to an instant, batches of 8, 6 and 7 s start at 0, 8 and 14 s",
      [](Case& test) {
          const TwoBursts squeezed(FULL_BATCHES, 0);
          const double queue = Mean(squeezed.GetDelays(SCHEDULED));
          test.Expect("queue", queue, 22 / 3.0);
          test.Expect("service", Mean(squeezed.GetDelays(FINISHED)) - queue, 7);
      }},
     {"a reply that is 32 tokens longer delays everybody by 32 s",
      [](Case& test) {
          test.ExpectEach("finish",
                          TwoBursts(FULL_BATCHES, 1, 1, 40).GetTimes(FINISHED),
                          {40.4, 40.4, 40.4, 46.4, 46.4, 46.4, 53.4, 53.4, 53.4});
      }},
     {"waiting for a full batch strands the last request",
      Finishes(FULL_BATCHES + " MaxBatch=2", {{0, 1, 1}, {1, 1, 3}, {2, 1, 1}}, {4, 4, -1})},
     {"ten requests with prompts",
      [](Case& test) {
          CheckMemoryLimit(test, STATIC, {240, 2.7802, 150.69, 1826.8, 3296.8, 1578.8, 1659.8});
      }},
     {"random traffic", [](Case& test) { CheckRandomTraffic(test, STATIC, 105.5, 18.9, 22.3); }},
     {"uneven replies waste seats",
      [](Case& test) {
          // The mean of a reply over the mean of the longest of eight is about a third; short
          // batches do better.
          const double uneven = Mean(RandomTraffic(STATIC, 1.5, 0.9).seatEfficiency);
          const double even = Mean(RandomTraffic(STATIC, 1.5, 0.3).seatEfficiency);
          test.Expect("half of the seats or more are wasted", uneven, 0.43, 0.07);
          test.Expect("even replies waste less", even > uneven + 0.2, true);
      }},
     {"the same work, more gaps", [](Case& test) {
          const std::vector<double> ends{4, 12, 6, 3, 17, 28, 16, 20, 30, 43, 35, 32, 52, 48};
          CheckFewerGaps(test, STATIC, ends, 52, 190, 46);
      }}});

const std::string DYNAMIC = "Scheduler=Dynamic ";

Case::Body
BurstsWithTimeout(const std::string& timeout,
                  const std::vector<double>& finishes,
                  double rate,
                  double queue)
{
    return [=](Case& test) {
        TwoBursts(DYNAMIC + "HoldReplies=true BatchTimeout=" + timeout)
            .Check(test, finishes, rate, queue);
    };
}

Suite g_dynamicSuite(
    "llm-policy-dynamic",
    {{"two bursts, a timeout of 1 s", BurstsWithTimeout("1s", THREE_FULL_BATCHES, 0.4206, 3.911)},
     {"two bursts, a timeout of 0.3 s",
      BurstsWithTimeout("0.3s", {5.3, 5.3, 13.3, 13.3, 13.3, 20.3, 20.3, 20.3, 25.3}, 0.3557, 4.7)},
     {"two bursts, a timeout of 0",
      BurstsWithTimeout("0s", {5, 13, 13, 13, 19, 19, 19, 26, 26}, 0.3462, 6.4)},
     {"the timeout counts from the oldest arrival",
      Finishes(DYNAMIC + "BatchTimeout=5s", {{1, 1, 1}, {4, 1, 2}}, {7, 8})},
     {"ten requests with prompts", [](Case& test) {
          CheckMemoryLimit(test,
                           DYNAMIC + "BatchTimeout=200ms",
                           {185, 3.2714, 177.31, 1606.08, 2907.8, 788.08, 2619.8});
      }}});

const std::string CONTINUOUS = "Scheduler=Continuous ";

Suite g_continuousSuite(
    "llm-policy-continuous",
    {{"five requests, three seats",
      [](Case& test) {
          CheckThreeSeats(test, CONTINUOUS, {4, 2, 6, 5, 9}, 9, 20);
      }},
     {"two bursts",
      [](Case& test) {
          TwoBursts(CONTINUOUS).Check(test, {5, 4, 9, 6, 9, 12, 12, 16, 17}, 0.5294, 1.4);
      }},
     {"two bursts, in steps that are five times shorter",
      [](Case& test) {
          TwoBursts(CONTINUOUS + "StepTime=0.2s", 1, 5)
              .Check(test, {5, 3.2, 8.4, 5.2, 9, 11.2, 11.4, 16, 17}, 0.5294, 1.0);
      }},
     {"the others pass a long reply on the two seats that are left",
      [](Case& test) {
          test.ExpectEach("finish",
                          TwoBursts(CONTINUOUS, 1, 1, 40).GetTimes(FINISHED),
                          {5, 4, 41, 6, 9, 12, 12, 19, 17});
      }},
     {"ten requests with prompts",
      [](Case& test) {
          CheckMemoryLimit(test, CONTINUOUS, {162, 3.7583, 203.7, 1026.8, 2355.4, 431.04, 720.384});
      }},
     {"ten requests with prompts, in little memory",
      [](Case& test) {
          CheckMemoryLimit(test,
                           CONTINUOUS + "Capacity=12000",
                           {281, 2.4457, 132.56, 1170.4, 3230.8, 277.2, 2051.8});
      }},
     {"memory is reserved, so the second request waits", OutgrowMemory(CONTINUOUS, {12, 24})},
     {"a whole prompt shares a step with a decode", InterruptReply(CONTINUOUS, {5, 3})},
     {"random traffic",
      [](Case& test) { CheckRandomTraffic(test, CONTINUOUS, 183.8, 0.48, 4.29); }},
     {"the same work, fewer gaps", [](Case& test) {
          const std::vector<double> ends{4, 12, 6, 3, 8, 20, 10, 16, 12, 27, 19, 20, 28, 25};
          CheckFewerGaps(test, CONTINUOUS, ends, 28, 100, 23);
      }}});

const std::string CHUNKED = "Scheduler=Chunked ";

Suite g_chunkedSuite(
    "llm-policy-chunked",
    {{"with short prompts it is continuous batching",
      [](Case& test) {
          CheckThreeSeats(test, CHUNKED, {4, 2, 6, 5, 9}, 9, 20);
      }},
     {"a prompt is cut into 99, 99 and 52 tokens beside a decode", InterruptReply(CHUNKED, {5, 5})},
     {"a decode counts against the budget",
      Finishes(CHUNKED + "TokenBudget=100", {{0, 1, 9}, {1, 100, 1}}, {9, 3})},
     {"the request admitted last is preempted", OutgrowMemory(CHUNKED, {12, 15})},
     {"a cached prefix is not computed", ReusePrefix(CHUNKED)},
     {"an arrival joins the next step", Finishes(CHUNKED, {{0, 1, 5}, {1.5, 1, 1}}, {5, 3})},
     {"under async scheduling it joins the one after",
      Finishes(CHUNKED + "AsyncScheduling=true", {{0, 1, 5}, {1.5, 1, 1}}, {5, 4})}});

const std::string PREFILL_FIRST = "Scheduler=PrefillFirst ";

Suite g_prefillFirstSuite(
    "llm-policy-prefill-first",
    {{"a prompt gets a whole step, and the decode pauses", InterruptReply(PREFILL_FIRST, {6, 3})},
     {"prompts share a step as far as they fit the budget whole",
      Finishes(PREFILL_FIRST + "TokenBudget=100", {{0, 50, 1}, {0, 40, 1}, {0, 20, 1}}, {1, 1, 2})},
     {"the request admitted last is preempted",
      OutgrowMemory(PREFILL_FIRST + "Watermark=0", {12, 15})},
     {"5 and 3 blocks of 10 leave a watermark of 2",
      Finishes(PREFILL_FIRST + "Capacity=100 BlockSize=10 Watermark=0.2",
               {{0, 45, 3}, {0, 25, 1}},
               {3, 1})},
     {"they do not leave one of 4",
      Finishes(PREFILL_FIRST + "Capacity=100 BlockSize=10 Watermark=0.4",
               {{0, 45, 3}, {0, 25, 1}},
               {3, 4})},
     {"a cached prefix is not computed", ReusePrefix(PREFILL_FIRST)}});

/// Replies of 3, 1 and 2 tokens, with priorities of 1, 2 and 0.
const std::vector<Arrival> THREE_AT_ONCE{{0, 1, 3, 1}, {0, 1, 1, 2}, {0, 1, 2, 0}};

/// While the seat is taken, a request comes that is one level more urgent than one 3 s before it.
const std::vector<Arrival> LATE_AND_URGENT{{0, 1, 5, 0}, {1, 1, 1, 1}, {4, 1, 1, 0}};

/// Three like requests of client 0, and then three of client 1.
const std::vector<Arrival> TWO_CLIENTS{{0, 1, 1, 0, 0},
                                       {0, 1, 1, 0, 0},
                                       {0, 1, 1, 0, 0},
                                       {0, 1, 1, 0, 1},
                                       {0, 1, 1, 0, 1},
                                       {0, 1, 1, 0, 1}};

Suite g_orderSuite(
    "llm-queue-order",
    {{"fcfs", Finishes("MaxBatch=1 Order=Fcfs", THREE_AT_ONCE, {3, 4, 6})},
     {"shortest", Finishes("MaxBatch=1 Order=Shortest", THREE_AT_ONCE, {6, 1, 3})},
     {"shortest counts the prompt",
      Finishes("MaxBatch=1 Order=Shortest", {{0, 9, 1}, {0, 1, 3}}, {4, 3})},
     {"priority", Finishes("MaxBatch=1 Order=Priority", THREE_AT_ONCE, {5, 6, 2})},
     {"a wait of 3 s is not worth a level of 4 s",
      Finishes("MaxBatch=1 Order=Priority Aging=4s", LATE_AND_URGENT, {5, 7, 6})},
     {"it is worth a level of 2 s",
      Finishes("MaxBatch=1 Order=Priority Aging=2s", LATE_AND_URGENT, {5, 6, 7})},
     {"priority preempts the least urgent, though it was admitted first",
      Finishes(CHUNKED + "Order=Priority Capacity=32 BlockSize=4",
               {{0, 8, 12, 1}, {1, 9, 11, 0}},
               {15, 12})},
     {"fair takes the clients in turn",
      Finishes("MaxBatch=1 Order=Fair", TWO_CLIENTS, {1, 3, 5, 2, 4, 6})},
     {"a weight of 4 makes three requests cheaper than one",
      Finishes("MaxBatch=1 Order=Fair Weights=1:4", TWO_CLIENTS, {1, 5, 6, 2, 3, 4})},
     {"nobody passes a request that lacks memory",
      Finishes("Order=Fcfs Capacity=20", {{0, 10, 2}, {0, 10, 2}, {0, 1, 1}}, {2, 4, 3})}});

} // namespace

} // namespace ns3::llm
