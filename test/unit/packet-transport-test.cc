// SPDX-License-Identifier: GPL-2.0-only

#include "model/transport/llm-wire.h"
#include "model/transport/tcp/llm-tcp-settings.h"
#include "transport-fixture.h"

#include "ns3/data-rate.h"
#include "ns3/error-model.h"
#include "ns3/node-list.h"
#include "ns3/pointer.h"
#include "ns3/uinteger.h"

#include <cmath>
#include <gtest/gtest.h>
#include <map>
#include <numeric>
#include <set>

using namespace ns3;
using namespace ns3::llm;
using namespace ns3::llm::test;

namespace
{

class Transport : public Network, public testing::WithParamInterface<std::tuple<const char*, bool>>
{
  protected:
    Transport()
    {
        std::tie(m_name, m_ipv6) = GetParam();
        if (m_name == "tcpNs3")
        {
            m_name = "tcp";
            Config::SetDefault("ns3::LlmTcpTransport::Profile", StringValue("ns3"));
        }
    }

    /// What the bytes of a handshake may add on a link, in seconds. QUIC's are about 4300, and two
    /// of its packets are stored on the way.
    double GetHandshakeSlack(double bitsPerSecond) const
    {
        return m_name == "quic" ? (4300 + 2 * 1500) * 8 / bitsPerSecond : 0;
    }
};

INSTANTIATE_TEST_SUITE_P(,
                         Transport,
                         testing::Combine(testing::Values("tcp", "tcpNs3", "udp", "quic"),
                                          testing::Bool()),
                         [](const auto& test) {
                             return std::get<0>(test.param) +
                                    std::string(std::get<1>(test.param) ? "6" : "4");
                         });

TEST_P(Transport, EveryHostReachesEveryOtherInItsOwnDelay)
{
    Set("LinkDelay", "5ms, 50ms, 7ms");
    Build(70, 3);
    for (const auto& node : {Server(2), m_topology->GetRouterNode(), Client(69)})
    {
        Listen(node);
    }
    const std::vector<std::pair<End*, double>> oneWayMs{
        {&Connect(Client(0), Server(2)), 5},
        {&Connect(Client(64), Server(2)), 50},
        {&Connect(Client(35), m_topology->GetRouterNode()), 6.99},
        {&Connect(Client(1), Client(69)), 54.98}};
    auto& fabric = Connect(Server(0), Server(2));
    Run();
    for (const auto& [end, delay] : oneWayMs)
    {
        EXPECT_GE(end->opened.GetSeconds() * 1e3, 2 * delay);
        EXPECT_LE(end->opened.GetSeconds() * 1e3,
                  2 * delay + 0.05 + 2e3 * GetHandshakeSlack(100e6));
    }
    EXPECT_NEAR(fabric.opened.GetSeconds() * 1e6, 20, 0.1 + 1e6 * GetHandshakeSlack(100e9));
}

TEST_P(Transport, DeliversMessagesOfAnySizeInOrderUnderLoss)
{
    Set("LossRate", "0.02");
    Build();
    Listen(Server());
    auto request = std::make_shared<LlmRequest>();
    request->segments.assign(100'000, {7, 16});
    RequestMessage body;
    body.request = request;
    const std::vector<Message> sent{Bulk(0),
                                    Bulk(1414),
                                    Token(0),
                                    Bulk(1'500'000),
                                    {body, 1'300'000},
                                    Token(1),
                                    Bulk(1449)};
    Connect(Client(), Server(), sent);
    Run();
    const auto& received = m_accepted.at(0)->messages;
    ASSERT_EQ(received.size(), sent.size());
    for (size_t i = 0; i < sent.size(); ++i)
    {
        EXPECT_TRUE(Encode(received[i]) == Encode(sent[i])) << i;
    }
}

TEST_P(Transport, StreamsEveryTokenOnceUnderHeavyLoss)
{
    Set("LossRate", "0.1");
    Build();
    Listen(Server());
    const auto& client = Connect(Client(), Server(), {Bulk(500)});
    Stream(Seconds(40), 500);
    Run();
    ExpectTokens(client, 500);
}

TEST_P(Transport, FillsTheFabricAndSharesIt)
{
    Set("FabricRate", "10Gbps");
    Build(1, 3);
    Listen(Server(0));
    Connect(Server(1), Server(0), {Bulk(4 << 20)});
    At(Seconds(1), [&] {
        Connect(Server(1), Server(0), {Bulk(4 << 20)});
        Connect(Server(2), Server(0), {Bulk(4 << 20)});
    });
    Run();
    // A packet of 1502 bytes has 1448 or 1428 of the message under tcp; udp has 1414 in 1482 or
    // 1502, and quic 1416.
    const double share = m_name == "tcp"
                             ? (m_ipv6 ? 1428.0 : 1448.0) / 1502
                             : (m_name == "udp" ? 1414.0 : 1416.0) / (m_ipv6 ? 1502 : 1482);
    const double transfer = (4 << 20) * 8 / share / 10e9;
    const double twoHandshakeLegsAndOneMore = 30e-6 + GetHandshakeSlack(10e9);
    EXPECT_NEAR(m_accepted.at(0)->times.at(0).GetSeconds(),
                transfer + twoHandshakeLegsAndOneMore,
                0.015 * transfer);
    const Time both = Max(m_accepted.at(1)->times.at(0), m_accepted.at(2)->times.at(0));
    EXPECT_NEAR(both.GetSeconds() - 1, 2 * transfer + twoHandshakeLegsAndOneMore, 0.015 * transfer);
}

TEST_P(Transport, AClosedPortIsRefusedInOneRoundTrip)
{
    Build();
    const auto& before = Connect(Client(), Server());
    Ptr<LlmTransport> server;
    const End* during = nullptr;
    const End* after = nullptr;
    const End* again = nullptr;
    At(Seconds(1), [&] {
        server = Listen(Server());
        EXPECT_THROW(Listen(Server()), LlmError);
        during = &Connect(Client(), Server());
    });
    At(Seconds(2), [&] {
        server->StopListening();
        after = &Connect(Client(), Server());
        during->connection->Send(Bulk(10));
    });
    At(Seconds(3), [&] {
        Listen(Server(), server);
        again = &Connect(Client(), Server());
    });
    Run();
    EXPECT_EQ(before.reason, "connection refused");
    EXPECT_NEAR(before.closed.GetSeconds(), 0.04, 1e-4 + GetHandshakeSlack(100e6));
    EXPECT_EQ(after->reason, "connection refused");
    EXPECT_EQ(m_accepted.at(0)->messages.size(), 1U);
    EXPECT_TRUE(again->connection->IsOpen());
}

TEST_P(Transport, CloseDeliversWhatWasSentAndTellsThePeer)
{
    Build();
    Listen(Server());
    auto& client = Connect(Client(), Server());
    At(Seconds(1), [&] {
        client.connection->Send(Bulk(100));
        std::exchange(client.connection, nullptr)->Close();
    });
    Run();
    EXPECT_EQ(m_accepted.at(0)->messages.size(), 1U);
    EXPECT_NEAR(m_accepted.at(0)->closed.GetSeconds(), 1.02, 1e-4);
    EXPECT_EQ(client.reason, "");
}

TEST_P(Transport, CloseStopsALongTransferFromEitherEnd)
{
    Build(2);
    Listen(Server());
    auto& stopping = Connect(Client(0), Server(), {Bulk(1'000'000'000)});
    const auto& stopped = Connect(Client(1), Server(), {Bulk(1'000'000'000)});
    At(MilliSeconds(200), [&] {
        stopping.connection->Close();
        m_accepted.at(1)->connection->Close();
    });
    Run();
    EXPECT_NEAR(m_accepted.at(0)->closed.GetSeconds(), 0.23, 0.02);
    EXPECT_NEAR(stopped.closed.GetSeconds(), 0.23, 0.02);
}

TEST_P(Transport, RidesOutAnOutage)
{
    Build();
    Listen(Server());
    const auto& client = Connect(Client(), Server());
    Stream(Seconds(1), 400);
    LlmTopologyHelper::AddOutage(m_topology->GetLink(Client()), Seconds(2), Seconds(10));
    Run();
    ExpectTokens(client, 400);
    EXPECT_GT(client.times.at(50), Seconds(12));
    EXPECT_LT(client.times.back(), Seconds(m_name == "udp" ? 13.2 : 25));
}

TEST_P(Transport, ADeadLinkEndsEveryConnectionThatHasSomethingToSay)
{
    Build();
    Listen(Server());
    Connect(Client(), Server());
    auto& closing = Connect(Client(), Server());
    LlmTopologyHelper::AddOutage(m_topology->GetBottleneck(), Seconds(1), Time::Max());
    Stream(Seconds(2), 3);
    const End* late = nullptr;
    At(Seconds(2), [&] {
        closing.connection->Close();
        late = &Connect(Client(), Server());
    });
    Run();
    EXPECT_EQ(m_accepted.at(0)->reason, "connection lost");
    EXPECT_EQ(late->reason, "connection timed out");
    if (m_name == "tcp" && GetTcpSettings(m_ipv6).profile == TcpProfile::LINUX)
    {
        // Four more SYNs, and the kernel rounds each wait up by an eighth at most.
        EXPECT_GE(late->closed.GetSeconds(), 2 + 67);
        EXPECT_LE(late->closed.GetSeconds(), 2 + 67 * 1.125);
        return;
    }
    EXPECT_NEAR(late->closed.GetSeconds(), m_name == "tcp" ? 2 + 63 : 2 + 60, 0.01);
}

TEST_P(Transport, AnAbandonedEndIsSilentUntilSpokenTo)
{
    Build();
    Listen(Server());
    auto& client = Connect(Client(), Server());
    At(Seconds(1), [&] { client.connection->Abandon(); });
    Stream(Seconds(2), 3);
    Run();
    EXPECT_TRUE(client.messages.empty() && client.reason.empty());
    EXPECT_GT(m_accepted.at(0)->closed, Seconds(2));
}

TEST_P(Transport, AMalformedMessageClosesItsConnectionAlone)
{
    Build(2);
    Listen(Server());
    const auto& bad = Connect(Client(0), Server(), {{RequestMessage{}, 500}, Bulk(1)});
    const auto& good = Connect(Client(1), Server(), {Bulk(100'000)});
    Run();
    EXPECT_EQ(m_accepted.at(0)->reason, "malformed message");
    EXPECT_TRUE(m_accepted.at(0)->messages.empty());
    EXPECT_NE(bad.reason, "");
    EXPECT_EQ(m_accepted.at(1)->messages.size(), 1U);
    EXPECT_EQ(good.reason, "");
}

TEST_P(Transport, SaysWhyItCannotConnect)
{
    Build();
    const auto bare = CreateObject<Node>();
    EXPECT_NO_THROW(Listen(bare));
    EXPECT_THROW(Connect(bare, Server()), LlmError);
    EXPECT_THROW(MakeTransport(Client())->Connect(Ipv4Address("192.168.0.2")), LlmError);
    const End* end = nullptr;
    At(Seconds(1), [&] {
        m_ipv6 ? Client()->GetObject<Ipv6>()->SetDown(1) : Client()->GetObject<Ipv4>()->SetDown(1);
        end = &Connect(Client(), Server());
        EXPECT_EQ(end->reason, "");
    });
    Run();
    EXPECT_EQ(end->reason.substr(0, 8), "no route");
}

class LostToken : public Network
{
  protected:
    /// Streams 20 tokens, of which one packet is lost. Returns how late each came, in ms.
    std::vector<double> GetLateness(const std::string& transport, uint32_t lost)
    {
        m_name = transport;
        Build();
        Listen(Server());
        const auto& client = Connect(Client(), Server());
        Stream(Seconds(1), 20);
        const NetDeviceContainer downlink(m_topology->GetLink(Client()).Get(0));
        LlmTopologyHelper::AddOutage(downlink, MilliSeconds(1020 + 20 * lost), MilliSeconds(1));
        Run();
        ExpectTokens(client, 20);
        std::vector<double> lateness;
        for (const Time& time : client.times)
        {
            lateness.push_back(std::round(time.GetSeconds() * 1e3 - 1020 -
                                          20.0 * static_cast<double>(lateness.size())));
        }
        return lateness;
    }
};

TEST_F(LostToken, UnderUdpComesWithTheNextAndHoldsBackNone)
{
    const auto lateness = GetLateness("udp", 10);
    EXPECT_EQ(lateness.at(10), 20);
    EXPECT_EQ(std::accumulate(lateness.begin(), lateness.end(), 0.0), 20);
}

TEST_F(LostToken, UnderTcpHoldsBackTheNext)
{
    EXPECT_GE(GetLateness("tcp", 10).at(11), 40);
}

TEST_F(LostToken, AtTheEndUnderUdpComesWithAProbe)
{
    // A probe waits a round trip and 10 ms.
    EXPECT_EQ(GetLateness("udp", 19).at(19), 40 + 10);
}

TEST_F(LostToken, UnderQuicComesOnceTheNextIsAcknowledged)
{
    // The next token shows a gap, so it is acknowledged at once: 20 ms and a round trip.
    const auto lateness = GetLateness("quic", 10);
    EXPECT_EQ(lateness.at(10), 20 + 40);
    EXPECT_EQ(lateness.at(11), 40);
}

TEST_F(LostToken, AtTheEndUnderQuicComesWithAProbe)
{
    // A round trip and the longest delay of an acknowledgement, plus four times the variation.
    // That starts at 80 ms, and each of ten samples takes off up to a quarter.
    const double lateness = GetLateness("quic", 19).at(19);
    EXPECT_GE(lateness, 40 + 25 + 80 * std::pow(0.75, 11));
    EXPECT_LT(lateness, 40 + 25 + 80 / 4);
}

TEST_F(Network, UdpHoldsBackNoTokenForRandomLoss)
{
    m_name = "udp";
    Set("LossRate", "0.2");
    Build();
    Listen(Server());
    const auto& client = Connect(Client(), Server());
    std::set<int64_t> departures;
    m_topology->GetLink(Server()).Get(0)->TraceConnectWithoutContext(
        "MacTx",
        Callback<void, Ptr<const Packet>>(
            [&](Ptr<const Packet>) { departures.insert(Simulator::Now().GetMicroSeconds()); }));
    Stream(Seconds(20), 500);
    Run();
    ExpectTokens(client, 500);
    for (int64_t i = 0; i < 500; ++i)
    {
        EXPECT_EQ(departures.count(20'000'000 + 20'000 * i), 1U) << i;
    }
}

TEST_F(Network, UdpBacksOffFromAnOverloadedLink)
{
    // A stream of 10 s starts every second. Ten offer 10 x 50 x 335 bytes a second, or 1.34 Mb/s,
    // and all twenty would keep the link busy for 89 s.
    m_name = "udp";
    Set("LinkRate", "0.3Mbps");
    Build();
    Listen(Server());
    std::vector<const End*> clients;
    for (size_t i = 0; i < 20; ++i)
    {
        At(Seconds(i), [&] { clients.push_back(&Connect(Client(), Server())); });
        Stream(Seconds(i + 1), 500, i);
    }
    Run();
    for (size_t i = 0; i < clients.size(); ++i)
    {
        ExpectTokens(*clients[i], 500);
        EXPECT_LT(clients[i]->opened, Seconds(i + 1));
        EXPECT_LT(clients[i]->times.back(), Seconds(i + 1 + 10 + 1));
    }
    EXPECT_TRUE(LlmTakeWarnings().empty());
}

TEST_F(Network, UdpWarnsOfAQueueThatItCannotDrain)
{
    // Even at 34 bytes each, 50 tokens a second need 14 kb/s.
    m_name = "udp";
    Set("LinkRate", "10kbps");
    Build();
    Listen(Server());
    const auto& client = Connect(Client(), Server());
    Stream(Seconds(1), 1000);
    Run();
    ExpectTokens(client, 1000);
    EXPECT_EQ(LlmTakeWarnings().size(), 1U);
}

class OverUdp : public Transport
{
};

INSTANTIATE_TEST_SUITE_P(,
                         OverUdp,
                         testing::Combine(testing::Values("udp", "quic"), testing::Values(false)),
                         [](const auto& test) { return std::string(std::get<0>(test.param)); });

TEST_P(OverUdp, SharesItsPortWithTheOtherProtocol)
{
    const std::string own = m_name;
    const std::string other = own == "udp" ? "quic" : "udp";
    Build();
    Listen(Server());
    m_name = other;
    const auto& refused = Connect(Client(), Server());
    At(Seconds(1), [&] {
        Listen(Server());
        Connect(Client(), Server(), {Bulk(100)});
        m_name = own;
        Connect(Client(), Server(), {Bulk(100)});
    });
    Run();
    EXPECT_EQ(refused.reason, "connection refused");
    EXPECT_NEAR(refused.closed.GetSeconds(), 0.04, 1e-3);
    EXPECT_EQ(m_accepted.at(0)->messages.size(), 1U);
    EXPECT_EQ(m_accepted.at(1)->messages.size(), 1U);
}

TEST_P(OverUdp, NoticesADeadServerWhileItAwaitsAReply)
{
    Build(2);
    Listen(Server());
    RequestMessage body;
    body.request = std::make_shared<LlmRequest>();
    const auto& cutOff = Connect(Client(0), Server(), {{body, 500}});
    const auto& ignored = Connect(Client(1), Server(), {{body, 500}});
    LlmTopologyHelper::AddOutage(m_topology->GetLink(Client(0)), Seconds(1), Time::Max());
    Run();
    EXPECT_NEAR(cutOff.closed.GetSeconds(), 0.08 + 10 + 60, 0.01);
    EXPECT_EQ(ignored.reason, "");
}

void
KeepLargest(uint32_t* largest, Ptr<const Packet> packet)
{
    *largest = std::max(*largest, packet->GetSize());
}

TEST_F(Network, TcpFillsTheMtuUnlessTheScriptChoseASegmentSize)
{
    Build();
    Listen(Server());
    uint32_t largest = 0;
    m_topology->GetBottleneck().Get(0)->TraceConnectWithoutContext(
        "PhyRxEnd",
        MakeBoundCallback(&KeepLargest, &largest));
    Connect(Client(), Server(), {Bulk(10'000)});
    At(Seconds(1), [&] {
        EXPECT_EQ(std::exchange(largest, 0), 1502U);
        Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(536));
        Connect(Client(), Server(), {Bulk(10'000)});
    });
    Run();
    EXPECT_EQ(largest, 536U + 54);
}

TEST_F(Network, TcpSettingsFollowTheScript)
{
    EXPECT_EQ(GetTcpSettings(true).segmentSize, 1428U);
    EXPECT_EQ(GetTcpSettings(false).minRto, MilliSeconds(200));
    Config::SetDefault("ns3::TcpSocketBase::MinRto", StringValue("1s"));
    Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(5000));
    EXPECT_EQ(GetTcpSettings(false).minRto, Seconds(1));
    const auto described = DescribeTcpSettings();
    EXPECT_EQ((std::map(described.begin(), described.end()).at("ns3::TcpSocket::SndBufSize")),
              "5000");

    Config::SetDefault("ns3::TcpSocket::PersistTimeout", StringValue("6s"));
    EXPECT_EQ(GetTcpSettings(false).minRto, Seconds(1));
    EXPECT_EQ(GetTcpSettings(false).sendBuffer, 5000U);
}

TEST_F(Network, TopologyRefusesBadSettings)
{
    for (const auto& [name, value] :
         std::vector<std::pair<std::string, std::string>>{{"Network", "wifi"},
                                                          {"LinkDelay", "12"},
                                                          {"LinkDelay", "5ms,"},
                                                          {"LinkDelay", "-1ms"},
                                                          {"LinkRate", "100"},
                                                          {"LinkRate", "0Mbps"},
                                                          {"LinkRate", "1Mbit"},
                                                          {"BottleneckRate", "1Gbps,2Gbps"},
                                                          {"FabricRate", "fast"},
                                                          {"QueueSize", "0p"},
                                                          {"BottleneckQueueDisc", "red"}})
    {
        m_topology = CreateObject<LlmTopologyHelper>();
        Set(name, value);
        EXPECT_THROW(Build(2, 2), LlmError) << name << "=" << value;
    }
    m_topology = CreateObject<LlmTopologyHelper>();
    EXPECT_THROW(Build(0), LlmError);
    Build();
    EXPECT_THROW(Build(), LlmError);
    EXPECT_THROW(m_topology->EnablePcap("/dev/null/capture"), LlmError);
}

TEST_F(Network, TopologyWithoutANetworkWarnsOfLinkSettings)
{
    Set("Network", "none");
    Set("LinkDelay", "1ms");
    Build(2, 2);
    EXPECT_EQ(Server()->GetNDevices(), 0U);
    EXPECT_TRUE(m_topology->GetRouterNode());
    EXPECT_EQ(LlmTakeWarnings().size(), 1U);
}

TEST_F(Network, TopologyDealsRatesAndBoundsTheFanOut)
{
    Set("LinkRate", "1Mbps,2.5 Mbps");
    Build(1100);
    DataRateValue rate;
    m_topology->GetLink(Client(1099)).Get(1)->GetAttribute("DataRate", rate);
    EXPECT_EQ(rate.Get().GetBitRate(), 2'500'000U);
    for (uint32_t i = 0; i < NodeList::GetNNodes(); ++i)
    {
        EXPECT_LE(NodeList::GetNode(i)->GetNDevices(), 32U + 2);
    }
    Listen(Server());
    const auto& last = Connect(Client(1099), Server());
    Run();
    EXPECT_TRUE(last.connection->IsOpen());
}

TEST_F(Network, TopologyLosesTheGivenShareEachWay)
{
    Set("LossRate", "0.25");
    Build();
    for (const uint32_t end : {0, 1})
    {
        PointerValue model;
        m_topology->GetLink(Client()).Get(end)->GetAttribute("ReceiveErrorModel", model);
        int lost = 0;
        for (int i = 0; i < 4000; ++i)
        {
            lost += model.Get<ErrorModel>()->IsCorrupt(Create<Packet>(1500)) ? 1 : 0;
        }
        EXPECT_NEAR(lost, 1000, 4 * std::sqrt(4000 * 0.25 * 0.75));
    }
}

} // namespace
