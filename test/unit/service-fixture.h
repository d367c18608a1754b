// SPDX-License-Identifier: GPL-2.0-only

#ifndef SERVICE_FIXTURE_H
#define SERVICE_FIXTURE_H

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"

#include <gtest/gtest.h>
#include <vector>

namespace ns3
{

/// Clients, servers and a router, with steps of 10 ms and free prompts.
class ServiceTest : public testing::Test
{
  protected:
    struct Result
    {
        LlmRequest request;
        LlmClientOutcome outcome;
        Time ended;
    };

    ServiceTest()
    {
        serverHelper.SetCostModel("linear", "StepTime", TimeValue(MilliSeconds(10)));
    }

    void TearDown() override
    {
        Reset();
    }

    void Reset()
    {
        Simulator::Destroy();
        Config::Reset();
        results.clear();
        servers = {};
    }

    Ptr<LlmServer> AddServer(Ptr<Node> node = CreateObject<Node>())
    {
        servers.Add(serverHelper.Install(node));
        return GetServer(servers.GetN() - 1);
    }

    Ptr<LlmServer> GetServer(uint32_t index) const
    {
        return DynamicCast<LlmServer>(servers.Get(index));
    }

    Ptr<LlmClient> AddClient(Ptr<Application> target, Ptr<Node> node = CreateObject<Node>())
    {
        auto client = DynamicCast<LlmClient>(LlmClientHelper(target).Install(node).Get(0));
        client->TraceConnectWithoutContext("Outcome", MakeCallback(&ServiceTest::Record, this));
        return client;
    }

    static void SendAt(Ptr<LlmClient> client,
                       int64_t milliseconds,
                       uint32_t prompt,
                       uint32_t output,
                       std::vector<LlmSegment> segments = {})
    {
        LlmRequest request;
        request.promptTokens = prompt;
        request.outputTokens = output;
        request.segments = std::move(segments);
        Simulator::Schedule(MilliSeconds(milliseconds), &LlmClient::Send, client, request);
    }

    void ExpectServersEmpty() const
    {
        for (uint32_t i = 0; i < servers.GetN(); ++i)
        {
            const auto load = GetServer(i)->GetEngine()->GetLoad();
            EXPECT_EQ(load.waiting + load.seated + load.kvTokens, 0U) << "server " << i;
        }
    }

    void Record(const LlmRequest& request, const LlmClientOutcome& outcome)
    {
        results.push_back({request, outcome, Simulator::Now()});
    }

    LlmServerHelper serverHelper;
    ApplicationContainer servers;
    std::vector<Result> results;
};

} // namespace ns3

#endif // SERVICE_FIXTURE_H
