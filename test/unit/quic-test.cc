// SPDX-License-Identifier: GPL-2.0-only

#include "model/transport/quic/llm-quic-ack-tracker.h"
#include "model/transport/quic/llm-quic-recovery.h"
#include "transport-fixture.h"

#include <random>

using namespace ns3;
using namespace ns3::llm;
using namespace ns3::llm::test;

namespace
{

constexpr double ROUND_TRIP = 0.04;

Message
Request()
{
    RequestMessage body;
    body.request = std::make_shared<LlmRequest>();
    return {body, 500};
}

class Quic : public Network
{
  protected:
    struct Departure
    {
        Time time;
        uint32_t bytes; //!< Of UDP payload
    };

    Quic()
    {
        m_name = "quic";
    }

    static void SetQuic(const std::string& name, const std::string& value)
    {
        Config::SetDefault("ns3::LlmQuicTransport::" + name, StringValue(value));
    }

    void Start()
    {
        Build();
        m_server = Listen(Server());
        m_client = MakeTransport(Client());
        Watch(Client(), m_fromClient);
        Watch(Server(), m_fromServer);
    }

    static void Watch(Ptr<Node> node, std::vector<Departure>& log)
    {
        node->GetObject<Ipv4>()->GetNetDevice(1)->TraceConnectWithoutContext(
            "MacTx",
            Callback<void, Ptr<const Packet>>([&log](Ptr<const Packet> packet) {
                log.push_back({Simulator::Now(), packet->GetSize() - 2 - 20 - 8});
            }));
    }

    static std::vector<uint32_t> GetSizes(const std::vector<Departure>& log, double from, double to)
    {
        std::vector<uint32_t> sizes;
        for (const auto& [time, bytes] : log)
        {
            if (time >= Seconds(from) && time < Seconds(to))
            {
                sizes.push_back(bytes);
            }
        }
        return sizes;
    }

    /// The round trips until the server has a first message: on a new connection, and on the next.
    std::pair<double, double> CountRoundTrips()
    {
        Start();
        auto& first = Connect(m_client, Server(), {Bulk(100)});
        At(Seconds(1), [&] { first.connection->Close(); });
        At(Seconds(2), [&] { Connect(m_client, Server(), {Bulk(100)}); });
        Run();
        const auto count = [](Time time) {
            return std::round(10 * time.GetSeconds() / ROUND_TRIP) / 10;
        };
        return {count(m_accepted.at(0)->times.at(0)),
                count(m_accepted.at(1)->times.at(0) - Seconds(2))};
    }

    /// Loses what reaches the client, or the server, in this time.
    void Lose(bool toClient, Time start, Time duration)
    {
        const NetDeviceContainer end(m_topology->GetLink(Client()).Get(toClient ? 0 : 1));
        LlmTopologyHelper::AddOutage(end, start, duration);
    }

    Ptr<LlmTransport> m_client;
    Ptr<LlmTransport> m_server;
    std::vector<Departure> m_fromClient;
    std::vector<Departure> m_fromServer;
};

TEST_F(Quic, ConnectsInOneRoundTripAndResumesWithOneDatagram)
{
    EXPECT_EQ(CountRoundTrips(), std::pair(1.5, 1.5));
    EXPECT_EQ(GetSizes(m_fromClient, 0, 0.03), std::vector{1200U});
    // 90 bytes of ServerHello and 2736 of the rest, in three packets of some 50 bytes more.
    EXPECT_EQ(GetSizes(m_fromServer, 0, 0.05).size(), 3U);
    EXPECT_EQ(GetSizes(m_fromServer, 2, 2.05), std::vector{1200U});
}

TEST_F(Quic, ALongCertificateWaitsForTheThreeTimesLimitUnlessResumed)
{
    SetQuic("CertificateBytes", "4000");
    EXPECT_EQ(CountRoundTrips(), std::pair(2.5, 1.5));
    EXPECT_EQ(GetSizes(m_fromServer, 0, 0.05), (std::vector{1452U, 1452U, 3 * 1200U - 2 * 1452}));
}

TEST_F(Quic, WithoutResumptionEveryHandshakeIsFull)
{
    SetQuic("CertificateBytes", "4000");
    SetQuic("Resumption", "false");
    SetQuic("ZeroRtt", "true");
    EXPECT_EQ(CountRoundTrips(), std::pair(2.5, 2.5));
}

TEST_F(Quic, ZeroRttNeedsATicket)
{
    SetQuic("ZeroRtt", "true");
    EXPECT_EQ(CountRoundTrips(), std::pair(1.5, 0.5));
}

TEST_F(Quic, ALostInitialIsRepeatedAfterThreeTimes333Ms)
{
    Start();
    Lose(false, Time(0), MilliSeconds(100));
    const auto& client = Connect(m_client, Server());
    Run();
    EXPECT_NEAR(client.opened.GetSeconds(), 0.999 + ROUND_TRIP, 1e-3);
}

TEST_F(Quic, AClientProbesAServerThatTheLimitHoldsBack)
{
    SetQuic("CertificateBytes", "4000");
    Start();
    Lose(false, MilliSeconds(50), MilliSeconds(20));
    const auto& client = Connect(m_client, Server());
    Run();
    // After one sample, the timeout is three round trips.
    EXPECT_NEAR(client.opened.GetSeconds(), (1 + 3 + 1) * ROUND_TRIP, 3e-3);
}

TEST_F(Quic, ALossBlocksOnlyItsOwnStream)
{
    Start();
    const auto& hit = Connect(m_client, Server());
    const auto& spared = Connect(m_client, Server());
    Stream(MilliSeconds(1000), 20, 0);
    Stream(MilliSeconds(1010), 20, 1);
    Lose(true, MilliSeconds(1220), MilliSeconds(1));
    Run();
    ExpectTokens(hit, 20);
    ExpectTokens(spared, 20);
    for (uint32_t i = 0; i < 20; ++i)
    {
        EXPECT_NEAR(spared.times[i].GetSeconds(), 1.03 + 0.02 * i, 2e-4) << i;
    }
    // The other stream's next token reveals the loss. It is repeated a round trip after that left.
    for (const uint32_t i : {10, 11, 12})
    {
        EXPECT_NEAR(hit.times[i].GetSeconds(), 1.21 + ROUND_TRIP + 0.02, 2e-4) << i;
    }
}

TEST_F(Quic, ATokenTakes36BytesMoreAndEverySecondIsAcknowledged)
{
    Start();
    Connect(m_client, Server());
    Stream(Seconds(1), 21);
    Run();
    EXPECT_EQ(GetSizes(m_fromServer, 1.01, 2), std::vector(20, 267U + 11 + 16 + 6 + 3));
    EXPECT_EQ(GetSizes(m_fromClient, 1, 2).size(), 11U);
    EXPECT_NEAR(m_fromClient.back().time.GetSeconds(), 1.4 + 0.02 + 0.025, 1e-4);
}

TEST_F(Quic, AShortMessageDoesNotWaitForAnotherStreamsLongOne)
{
    Start();
    Connect(m_client, Server(), {Bulk(1'000'000)});
    Connect(m_client, Server(), {Bulk(1000)});
    Run();
    EXPECT_NEAR(m_accepted.at(1)->times.at(0).GetSeconds(), 1.5 * ROUND_TRIP, 2e-3);
}

TEST_F(Quic, AnIdleStreamClosesWithNoPacketAndTheLastTakesTheConnectionAlong)
{
    Start();
    auto& first = Connect(m_client, Server(), {Bulk(100)});
    auto& second = Connect(m_client, Server(), {Bulk(100)});
    At(Seconds(1), [&] { first.connection->Close(); });
    At(Seconds(2), [&] { second.connection->Send(Bulk(100)); });
    At(Seconds(3), [&] { second.connection->Close(); });
    Run();
    EXPECT_EQ(GetSizes(m_fromClient, 1, 2).size(), 0U);
    EXPECT_NEAR(m_accepted.at(0)->closed.GetSeconds(), 2.02, 1e-4);
    EXPECT_EQ(GetSizes(m_fromClient, 3, 1e5).size(), 1U);
    EXPECT_EQ(GetSizes(m_fromServer, 3, 1e5).size(), 0U);
    EXPECT_NEAR(m_accepted.at(1)->closed.GetSeconds(), 3.02, 1e-4);
}

TEST_F(Quic, ACancellationResetsItsStreamAndLeavesTheConnectionForIdleTimeout)
{
    Start();
    auto& first = Connect(m_client, Server(), {Request()});
    auto& second = Connect(m_client, Server(), {Request()});
    Stream(Seconds(1), 50, 1);
    At(Seconds(1.5), [&] { first.connection->Close(); });
    At(Seconds(3), [&] { second.connection->Close(); });
    At(Seconds(20), [&] {
        const auto& third = Connect(m_client, Server(), {Request()});
        EXPECT_TRUE(third.connection->IsOpen());
        third.connection->Close();
    });
    Run();
    EXPECT_NEAR(m_accepted.at(0)->closed.GetSeconds(), 1.52, 1e-4);
    ExpectTokens(second, 50);
    EXPECT_EQ(m_fromClient.back().time, Seconds(20 + 30));
}

TEST_F(Quic, AServerThatStoppedListeningRefusesNewStreams)
{
    Start();
    const auto& old = Connect(m_client, Server());
    const End* late = nullptr;
    At(Seconds(1), [&] {
        m_server->StopListening();
        late = &Connect(m_client, Server(), {Request()});
    });
    Run();
    EXPECT_NEAR(late->closed.GetSeconds(), 1 + ROUND_TRIP, 1e-3);
    EXPECT_EQ(old.reason, "");
}

TEST_F(Quic, ManyStreamsAndHandshakesSurviveHeavyLoss)
{
    Set("LossRate", "0.15");
    SetQuic("CertificateBytes", "6000");
    SetQuic("ZeroRtt", "true");
    SetQuic("PeerTimeout", "1000s");
    Start();
    std::mt19937 random(1);
    constexpr uint32_t STREAMS = 150;
    constexpr uint32_t TOKENS = 12;
    for (uint32_t i = 0; i < STREAMS; ++i)
    {
        // Five at a time, with pauses in which the connection closes.
        At(Seconds(100) * (i / 5) + MilliSeconds(random() % 200), [this] {
            auto& end = Adopt(m_client->Connect(AddressOf(Server())));
            end.whenOpen = [&end] {
                for (uint32_t token = 0; token < TOKENS; ++token)
                {
                    end.connection->Send(Token(token));
                }
                end.connection->Close();
            };
            if (end.connection->IsOpen())
            {
                end.OnOpen();
            }
        });
    }
    Run();
    ASSERT_EQ(m_accepted.size(), STREAMS);
    for (const End* end : m_accepted)
    {
        ExpectTokens(*end, TOKENS);
        EXPECT_NE(end->reason, "");
    }
}

/// A sender of 1200-byte packets, past its handshake, whose first sample was 100 ms.
class Recovery : public testing::Test, public QuicRecovery::Listener
{
  protected:
    Recovery()
    {
        recovery.Discard(HANDSHAKE_SPACE);
        Send(1);
        Wait(100);
        Acknowledge(0, 0);
        Wait(1);
    }

    void TearDown() override
    {
        Simulator::Destroy();
    }

    void OnAcknowledged(const QuicPacket& /* packet */) override
    {
    }

    void OnLost(const QuicPacket& packet) override
    {
        lost.push_back(packet.number);
    }

    static void Wait(int64_t milliseconds)
    {
        Simulator::Stop(MilliSeconds(milliseconds));
        Simulator::Run();
    }

    /// In ms.
    static double Until(const Deadline& deadline)
    {
        return 1e3 * (deadline.value_or(Days(1)) - Simulator::Now()).GetSeconds();
    }

    void Send(uint32_t count)
    {
        for (; count > 0; --count)
        {
            QuicPacket packet;
            packet.number = recovery.GetNextNumber(APPLICATION_SPACE);
            packet.frames.emplace_back(QuicFrame::Type::PING);
            packet.padding = 1200 - packet.GetSize();
            recovery.OnSent(packet);
        }
    }

    void Acknowledge(uint64_t first, uint64_t last, int64_t delayMs = 0)
    {
        recovery.OnAck(APPLICATION_SPACE, {MilliSeconds(delayMs), {{first, last}}});
    }

    double GetWindow()
    {
        return recovery.GetCongestion().GetWindow();
    }

    QuicRecovery recovery{*this, 1200, 1 << 20};
    std::vector<uint64_t> lost;
};

TEST_F(Recovery, APacketIsLostAfterThreeLaterOnesOrNineEighthsOfARoundTrip)
{
    Send(5);
    Wait(100);
    Acknowledge(5, 5);
    EXPECT_EQ(lost, (std::vector<uint64_t>{1, 2}));
    EXPECT_NEAR(Until(recovery.GetDeadline()), 12.5, 1e-6);
    Wait(13);
    EXPECT_FALSE(recovery.OnTimeout());
    EXPECT_EQ(lost, (std::vector<uint64_t>{1, 2, 3, 4}));
    EXPECT_EQ(GetWindow(), 12000 / 2) << "one halving for all";
}

TEST_F(Recovery, TheProbeTimeoutDoublesAndKeepsTheWindow)
{
    Send(1);
    EXPECT_NEAR(Until(recovery.GetDeadline()), 100 + 4 * 50 + 25, 1e-6);
    Wait(325);
    EXPECT_EQ(recovery.OnTimeout(), APPLICATION_SPACE);
    Send(1);
    EXPECT_NEAR(Until(recovery.GetDeadline()), 2 * 325, 1e-6);
    EXPECT_EQ(GetWindow(), 12000);
}

TEST_F(Recovery, ASampleLeavesOutTheAckDelayUpToItsLimit)
{
    Send(1);
    Wait(133);
    Acknowledge(1, 1, 33);
    Send(1);
    // The sample is 108 ms.
    EXPECT_NEAR(Until(recovery.GetDeadline()), 101 + (3 * 50 + 8) + 25, 1e-6);
}

TEST_F(Recovery, TheWindowGrowsOnlyByPacketsThatOtherDataWaitedFor)
{
    Send(2);
    recovery.GetCongestion().OnBacklog();
    Wait(1);
    Send(3);
    Wait(100);
    Acknowledge(1, 5);
    EXPECT_EQ(GetWindow(), 12000 + 2 * 1200);
}

TEST_F(Recovery, AfterALossTheWindowGrowsByADatagramARoundTrip)
{
    Send(4);
    recovery.GetCongestion().OnBacklog();
    Wait(100);
    Acknowledge(2, 4);
    EXPECT_EQ(GetWindow(), 6000);
    Wait(1);
    Send(1);
    recovery.GetCongestion().OnBacklog();
    Wait(100);
    Acknowledge(5, 5);
    EXPECT_EQ(GetWindow(), 6000 + 1200 / 5);
}

// With a second sample of 100 ms the probe timeout is 275 ms, and three of them are 825.
TEST_F(Recovery, LossesThatSpanThreeTimeoutsCollapseTheWindow)
{
    for (const int64_t pause : {830, 50, 100})
    {
        Send(1);
        Wait(pause);
    }
    Acknowledge(3, 3);
    EXPECT_EQ(GetWindow(), 2 * 1200);
}

TEST_F(Recovery, LossesThatSpanLessOnlyHalveIt)
{
    for (const int64_t pause : {820, 50, 100})
    {
        Send(1);
        Wait(pause);
    }
    Acknowledge(3, 3);
    EXPECT_EQ(GetWindow(), 6000);
}

TEST_F(Recovery, PacesAllButABurstOfTheFirstWindow)
{
    Send(10);
    recovery.GetCongestion().OnBacklog();
    EXPECT_FALSE(recovery.GetSendTime());
    Wait(100);
    Acknowledge(1, 10);
    Send(9);
    EXPECT_LE(Until(recovery.GetSendTime()), 0);
    Send(1);
    EXPECT_NEAR(Until(recovery.GetSendTime()), 100 / (1.25 * 20), 1e-6);
}

TEST(QuicAcks, NameEachRangeAndAreUrgentAfterAGap)
{
    QuicAckTracker tracker;
    const auto receive = [&](uint64_t number) {
        QuicPacket packet;
        packet.number = number;
        packet.frames.emplace_back(QuicFrame::Type::PING);
        tracker.OnReceived(packet, Time(0));
    };
    receive(0);
    EXPECT_EQ(tracker.GetDeadline(), MilliSeconds(25));
    tracker.OnAckSent();
    receive(2);
    EXPECT_EQ(tracker.GetDeadline(), Time(0));
    EXPECT_EQ(tracker.MakeAck().value_or(QuicAck()).ranges.size(), 2U);
    tracker.Forget(2);
    EXPECT_EQ(tracker.MakeAck().value_or(QuicAck()).ranges.size(), 1U);
    Simulator::Destroy();
}

} // namespace
