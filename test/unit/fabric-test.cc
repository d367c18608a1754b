// SPDX-License-Identifier: GPL-2.0-only

#include "model/transport/flow/llm-flow-usage.h"
#include "service-fixture.h"

#include "ns3/internet-module.h"
#include "ns3/queue.h"

#include <algorithm>
#include <set>

using namespace ns3;

namespace
{

constexpr uint32_t KV_BYTES = 1448 * 1000;

/// Of one KV cache on an uplink of 100 Mb/s: full segments, each with 54 bytes of headers.
constexpr double KV_SECONDS = 1000 * (1448 + 54) * 8 / 100e6;

/// Two leaves of two servers, and two spines.
class FabricTest : public ServiceTest
{
  protected:
    void Build(const std::vector<std::pair<std::string, std::string>>& settings = {})
    {
        network = CreateObject<LlmTopologyHelper>();
        network->SetAttribute("Network", StringValue("lan"));
        network->SetAttribute("Fabric", StringValue("leaf-spine"));
        network->SetAttribute("ServersPerLeaf", UintegerValue(2));
        network->SetAttribute("FabricRate", StringValue("400Mbps"));
        network->SetAttribute("Oversubscription", DoubleValue(4));
        for (const auto& [name, value] : settings)
        {
            network->SetAttribute(name, StringValue(value));
        }
        network->Build(1, 4);
    }

    /// Each server of the first leaf sends a KV cache to one of the second, at the same time.
    LlmSummary TransferTwoCaches(const std::string& transport)
    {
        Config::SetDefault("ns3::LlmClient::Transport", StringValue(transport));
        serverHelper.SetAttribute("KvBytesPerToken", UintegerValue(KV_BYTES / 10));
        servers = serverHelper.Install(network->GetServerNodes());
        ApplicationContainer prefill(servers.Get(0));
        prefill.Add(servers.Get(1));
        ApplicationContainer decode(servers.Get(2));
        decode.Add(servers.Get(3));
        const auto router = LlmRouterHelper().Install(network->GetRouterNode(), decode, prefill);
        const auto client = AddClient(router.Get(0), network->GetClientNodes().Get(0));
        SendAt(client, 0, 10, 2);
        SendAt(client, 0, 10, 2);
        LlmStatsHelper stats;
        stats.InstallAll();
        Simulator::Run();
        return stats.Finish();
    }

    /// Sends datagrams of 1000 bytes from server 0 to server 2, at once and from a new port.
    void SendDatagrams(uint32_t count, uint8_t tos = 0) const
    {
        const auto from = network->GetServerNodes().Get(0);
        const auto to = network->GetServerNodes().Get(2);
        const auto ip = to->GetObject<Ipv4>();
        const Address remote =
            ip ? Address(InetSocketAddress(ip->GetAddress(1, 0).GetLocal(), 9))
               : Address(
                     Inet6SocketAddress(to->GetObject<Ipv6>()->GetAddress(1, 1).GetAddress(), 9));
        const auto socket = Socket::CreateSocket(from, UdpSocketFactory::GetTypeId());
        Simulator::Schedule(Seconds(1), [=] {
            for (uint32_t i = 0; i < count; ++i)
            {
                const auto packet = Create<Packet>(1000);
                SocketIpTosTag tag;
                tag.SetTos(tos);
                packet->AddPacketTag(tag);
                socket->SendTo(packet, 0, remote);
            }
        });
    }

    /// Of the datagrams that the first leaf has sent to a spine.
    uint32_t CountOnUplink(uint32_t spine) const
    {
        PointerValue queue;
        network->GetUplink(0, spine).Get(0)->GetAttribute("TxQueue", queue);
        return queue.Get<QueueBase>()->GetTotalReceivedBytes() / 1000;
    }

    Ptr<LlmTopologyHelper> network;
};

} // namespace

TEST_F(FabricTest, FlowsSpreadEvenlyAndEachKeepsItsUplink)
{
    for (const char* ipv6 : {"false", "true"})
    {
        SCOPED_TRACE(ipv6);
        Build({{"Ipv6", ipv6}, {"Spines", "4"}});
        SendDatagrams(10);
        Simulator::Run();
        std::multiset<uint32_t> counts;
        for (uint32_t spine = 0; spine < 4; ++spine)
        {
            counts.insert(CountOnUplink(spine));
        }
        EXPECT_EQ(counts, (std::multiset<uint32_t>{0, 0, 0, 10}));
        Reset();

        Build({{"Ipv6", ipv6}, {"Spines", "4"}});
        for (int flow = 0; flow < 400; ++flow)
        {
            SendDatagrams(1);
        }
        Simulator::Run();
        for (uint32_t spine = 0; spine < 4; ++spine)
        {
            EXPECT_NEAR(CountOnUplink(spine), 104, 35); // With headers; four standard deviations
        }
        Reset();
    }
}

TEST_F(FabricTest, KvTransfersContendOnTheUplinksThatTheirHashesPick)
{
    for (const std::string transport : {"tcp", "flow"})
    {
        std::set<bool> seen;
        for (uint32_t run = 1; run <= 20 && seen.size() < 2; ++run)
        {
            SCOPED_TRACE(transport + ", run " + std::to_string(run));
            RngSeedManager::SetRun(run);
            Build();
            const auto summary = TransferTwoCaches(transport);
            const auto carries = [&](uint32_t spine) {
                return CountOnUplink(spine) > 1000 ||
                       llm::GetFlowBusyTime(network->GetUplink(0, spine).Get(0)).GetSeconds() >
                           KV_SECONDS / 2;
            };
            const bool collide = carries(0) != carries(1);
            seen.insert(collide);
            const double longest = (collide ? 2 : 1) * KV_SECONDS;
            const double duration = summary.Get("duration");
            EXPECT_NEAR(summary.Get("max_transfer_ms") / 1000, longest, 0.02 * longest);
            EXPECT_NEAR(summary.Get("link.leaf_up.max_busy_share") * duration,
                        longest,
                        0.01 * longest);
            // Two caches over four links, and a share of acknowledgements.
            EXPECT_NEAR(summary.Get("link.leaf_up.busy_share") * duration,
                        KV_SECONDS / 2,
                        0.05 * KV_SECONDS / 2);
            EXPECT_NEAR(summary.Get("link.server_up.max_busy_share") * duration,
                        KV_SECONDS / 4,
                        0.01 * KV_SECONDS / 4);
            EXPECT_EQ(summary.Get("link.leaf_up.drops"), 0);
            Reset();
        }
        EXPECT_EQ(seen.size(), 2U) << transport;
    }
}

TEST_F(FabricTest, APortDropsAndMarksByItsQueue)
{
    // Datagrams come four times as fast as they leave, so of 100, 25 have left or are leaving when
    // the last comes. Under marking, one more waits in the device.
    struct Case
    {
        const char* queue;
        const char* threshold;
        uint8_t tos;
        double drops;
        double marks;
    };

    constexpr uint8_t ECN_CAPABLE = 2;
    for (const auto& c : {Case{"0p", "0p", ECN_CAPABLE, 0, 0},
                          Case{"30p", "0p", ECN_CAPABLE, 45, 0},
                          Case{"30p", "10p", 0, 44, 0},
                          Case{"0p", "29p", ECN_CAPABLE, 0, 59}})
    {
        SCOPED_TRACE(std::string(c.queue) + " " + c.threshold);
        Build({{"FabricQueueSize", c.queue}, {"FabricEcnThreshold", c.threshold}});
        const auto client = AddClient(AddServer());
        SendAt(client, 0, 1, 1);
        SendDatagrams(100, c.tos);
        LlmStatsHelper stats;
        stats.InstallAll();
        Simulator::Run();
        const auto summary = stats.Finish();
        EXPECT_NEAR(summary.Get("link.leaf_up.drops"), c.drops, c.drops > 0 ? 1 : 0);
        EXPECT_NEAR(summary.Get("link.leaf_up.marks"), c.marks, c.marks > 0 ? 1 : 0);
        // The datagrams came after the last outcome.
        EXPECT_EQ(summary.Get("link.leaf_up.busy_share"), 0);
        Reset();
    }
}

TEST_F(FabricTest, BadSettingsAreRefused)
{
    using Settings = std::vector<std::pair<std::string, std::string>>;
    for (const auto& settings :
         {Settings{{"Fabric", "ring"}},
          Settings{{"FabricMtu", "576"}},
          Settings{{"FabricQueueSize", "100B"}},
          Settings{{"FabricQueueSize", "10p"}, {"FabricEcnThreshold", "10p"}}})
    {
        EXPECT_THROW(Build(settings), LlmError) << settings[0].second;
    }
    Build({{"FabricMtu", "9000"}});
    EXPECT_EQ(network->GetUplink(2, 1).Get(1)->GetMtu(), 9000);
    EXPECT_EQ(network->GetBottleneck().Get(0)->GetMtu(), 1500);
    EXPECT_THROW(network->GetUplink(3, 0), LlmError);
}
