// SPDX-License-Identifier: GPL-2.0-only

// A suite for each way of routing, with a router and its servers on nodes without links.

#include "llm-test-case.h"

#include "ns3/llm-client-helper.h"
#include "ns3/llm-client.h"
#include "ns3/llm-router-helper.h"
#include "ns3/llm-routing.h"
#include "ns3/llm-server-helper.h"
#include "ns3/llm-server.h"
#include "ns3/node.h"
#include "ns3/object-factory.h"
#include "ns3/simulator.h"
#include "ns3/uinteger.h"

#include <cmath>

namespace ns3::llm
{

namespace
{

/// One client, a router, and servers that take a second a step.
class ClusterBench
{
  public:
    template <typename... Attributes>
    ClusterBench(uint32_t count, const std::string& routing, const Attributes&... attributes)
    {
        NodeContainer nodes;
        nodes.Create(count);
        LlmServerHelper serverHelper;
        serverHelper.SetCostModel("linear", "StepTime", TimeValue(Seconds(1)));
        m_servers = serverHelper.Install(nodes);
        LlmRouterHelper routerHelper;
        routerHelper.SetRouting(routing, attributes...);
        const auto router = routerHelper.Install(CreateObject<Node>(), m_servers);
        LlmRouterHelper::AssignStreams(router, 0);
        m_client = DynamicCast<LlmClient>(
            LlmClientHelper(router.Get(0)).Install(CreateObject<Node>()).Get(0));
        m_client->TraceConnectWithoutContext("Outcome", MakeCallback(&ClusterBench::Record, this));
    }

    ~ClusterBench()
    {
        Simulator::Destroy();
    }

    /// The prompt has 100 tokens, and begins with the prefix.
    void Send(double seconds, uint32_t outputTokens, const std::vector<LlmSegment>& prefix = {})
    {
        LlmRequest request;
        request.index = m_chosen.size();
        request.promptTokens = 100;
        request.outputTokens = outputTokens;
        request.segments = prefix;
        m_chosen.push_back(-1);
        cachedTokens.push_back(-1);
        Simulator::Schedule(Seconds(seconds), &LlmClient::Send, m_client, request);
    }

    void ShutDown(double seconds, uint32_t server)
    {
        Simulator::Schedule(Seconds(seconds),
                            &LlmServer::Shutdown,
                            DynamicCast<LlmServer>(m_servers.Get(server)));
    }

    /// Returns the server that completed each request, or -1.
    std::vector<double> Run()
    {
        Simulator::Run();
        return m_chosen;
    }

    std::vector<double> cachedTokens;

  private:
    void Record(const LlmRequest& request, const LlmClientOutcome& outcome)
    {
        if (outcome.status == LlmStatus::COMPLETED)
        {
            m_chosen.at(request.index) = outcome.server.value().server.value();
            cachedTokens.at(request.index) = outcome.server.value().cachedTokens;
        }
    }

    ApplicationContainer m_servers;
    Ptr<LlmClient> m_client;
    std::vector<double> m_chosen;
};

/// One request that outlasts the run, and then five that each end before the next comes.
std::vector<double>
RouteAroundLongReply(uint32_t servers, const std::string& routing)
{
    ClusterBench bench(servers, routing);
    bench.Send(1, 100);
    for (const double time : {2, 4, 6, 8, 10})
    {
        bench.Send(time, 1);
    }
    return bench.Run();
}

Suite g_roundRobinSuite(
    "llm-routing-round-robin",
    {{"each server in turn, whatever its load",
      [](Case& test) {
          test.ExpectEach("server", RouteAroundLongReply(3, "round-robin"), {0, 1, 2, 0, 1, 2});
      }},
     {"the turn of a dead server goes to the next", [](Case& test) {
          ClusterBench bench(3, "round-robin");
          bench.ShutDown(1, 1);
          for (const double time : {2, 4, 6, 8})
          {
              bench.Send(time, 1);
          }
          test.ExpectEach("server", bench.Run(), {0, 2, 0, 2});
      }}});

Suite g_leastLoadedSuite(
    "llm-routing-least-loaded",
    {{"the idle servers take turns",
      [](Case& test) {
          test.ExpectEach("server", RouteAroundLongReply(3, "least-loaded"), {0, 1, 2, 1, 2, 1});
      }},
     {"a request counts until it ends", [](Case& test) {
          ClusterBench bench(2, "least-loaded");
          bench.Send(1, 100);
          bench.Send(2, 3);
          bench.Send(3, 100); // One each, and the first server's turn
          bench.Send(6, 100); // Two against none
          bench.Send(7, 100); // Two against one
          test.ExpectEach("server", bench.Run(), {0, 1, 0, 1, 1});
      }}});

Suite g_powerOfTwoSuite(
    "llm-routing-power-of-two",
    {{"of two servers, both are drawn",
      [](Case& test) {
          const auto chosen = RouteAroundLongReply(2, "power-of-two");
          const double idle = 1 - chosen[0];
          test.ExpectEach("server", chosen, {1 - idle, idle, idle, idle, idle, idle});
      }},
     {"of the six pairs of four servers, each wins those with a busier one", [](Case& test) {
          const auto routing = ObjectFactory("ns3::LlmPowerOfTwoRouting").Create<LlmRouting>();
          routing->AssignStreams(0);
          const std::vector<LlmRouting::Candidate> candidates{{0, 2}, {1, 0}, {2, 3}, {3, 1}};
          const int draws = 6000;
          std::vector<int> wins(candidates.size());
          for (int i = 0; i < draws; ++i)
          {
              ++wins.at(routing->Choose(LlmRequest(), candidates));
          }
          for (const auto& candidate : candidates)
          {
              const double share = (3 - candidate.requests) / 6.0;
              const double deviation = std::sqrt(draws * share * (1 - share));
              test.Expect("wins", wins[candidate.server], draws * share, 4 * deviation);
          }
      }}});

Suite g_prefixSuite("llm-routing-prefix",
                    {{"a prefix returns to the server that has it cached",
                      [](Case& test) {
                          ClusterBench bench(3, "prefix");
                          double time = 0;
                          for (const uint64_t prefix : {7, 8, 8, 7, 7})
                          {
                              bench.Send(time += 2, 1, {{prefix, 64}});
                          }
                          test.ExpectEach("server", bench.Run(), {0, 1, 1, 0, 0});
                          test.ExpectEach("cached tokens", bench.cachedTokens, {0, 0, 64, 64, 64});
                      }},
                     {"a match must cover more than 30% of the prompt",
                      [](Case& test) {
                          ClusterBench bench(3, "prefix");
                          bench.Send(2, 1, {{7, 30}});
                          bench.Send(4, 1, {{7, 30}});
                          bench.Send(6, 1, {{8, 31}});
                          bench.Send(8, 1, {{8, 31}});
                          test.ExpectEach("server", bench.Run(), {0, 1, 2, 2});
                      }},
                     {"a lopsided load counts for more than a match", [](Case& test) {
                          ClusterBench bench(2, "prefix", "MaxLoadGap", UintegerValue(2));
                          for (const double time : {1, 2, 3, 4})
                          {
                              bench.Send(time, 100, {{7, 64}});
                          }
                          test.ExpectEach("server", bench.Run(), {0, 0, 0, 1});
                      }}});

} // namespace

} // namespace ns3::llm
