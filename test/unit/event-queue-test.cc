// SPDX-License-Identifier: GPL-2.0-only

#include "model/common/llm-event-queue.h"
#include "test/llm-engine-bench.h"

#include "ns3/map-scheduler.h"

#include <gtest/gtest.h>
#include <map>
#include <random>

namespace ns3::llm
{

namespace
{

TEST(EventQueue, GivesEventsInTheOrderOfTheMapScheduler)
{
    std::mt19937 random(1);
    const auto queue = CreateObject<LlmEventQueue>();
    const auto reference = CreateObject<MapScheduler>();
    std::map<uint32_t, Scheduler::Event> pending;
    uint64_t now = 0;
    for (uint32_t uid = 1; uid < 20000; ++uid)
    {
        const auto action = random() % 4;
        if (action < 2 || pending.empty())
        {
            const auto event = pending[uid] = {nullptr, {now + random() % 8, uid, 0}};
            queue->Insert(event);
            reference->Insert(event);
        }
        else if (action == 2)
        {
            const auto chosen = std::next(pending.begin(), random() % pending.size());
            queue->Remove(chosen->second);
            reference->Remove(chosen->second);
            pending.erase(chosen);
        }
        else
        {
            const auto key = reference->RemoveNext().key;
            ASSERT_EQ(queue->PeekNext().key.m_uid, key.m_uid);
            ASSERT_EQ(queue->RemoveNext().key.m_uid, key.m_uid);
            pending.erase(key.m_uid);
            now = key.m_ts;
        }
        ASSERT_EQ(queue->IsEmpty(), pending.empty());
    }
}

TEST(EventQueue, LetsAnEngineEndAStepInOneEvent)
{
    Simulator::SetScheduler(ObjectFactory("ns3::LlmEventQueue"));
    EngineBench bench("StepTime=1ms");
    std::vector<uint64_t> events;
    bench.Listen<const LlmStep&>("Step", [&](const LlmStep&) {
        events.push_back(Simulator::GetEventCount());
    });
    bench.Add(0, 1, 11);
    bench.Run(Hours(1));
    ASSERT_EQ(events.size(), 11);
    EXPECT_EQ(events.back() - events.front(), 10);
}

TEST(EventQueue, BeginsNoStepAfterAListenerHasStoppedTheRun)
{
    Simulator::SetScheduler(ObjectFactory("ns3::LlmEventQueue"));
    EngineBench bench("StepTime=1ms");
    uint32_t steps = 0;
    bench.Listen<const LlmStep&>("Step", [&](const LlmStep&) { ++steps; });
    bench.Listen<const LlmRequest&>("FirstToken", [](const LlmRequest&) { Simulator::Stop(); });
    bench.Add(0, 1, 11);
    Simulator::Stop(Hours(1));
    Simulator::Run();
    EXPECT_EQ(steps, 1);
}

} // namespace

} // namespace ns3::llm
