// SPDX-License-Identifier: GPL-2.0-only

// A suite for each transport, against times that follow from the links' rates and delays. Nothing
// here depends on how the congestion window grows, which differs between ns-3 releases.

#include "ns3/boolean.h"
#include "ns3/config.h"
#include "ns3/double.h"
#include "ns3/llm-client-helper.h"
#include "ns3/llm-client.h"
#include "ns3/llm-error.h"
#include "ns3/llm-server-helper.h"
#include "ns3/llm-server.h"
#include "ns3/llm-topology-helper.h"
#include "ns3/simulator.h"
#include "ns3/string.h"
#include "ns3/test.h"
#include "ns3/uinteger.h"

#include <map>
#include <string>
#include <utility>

using namespace ns3;

namespace
{

constexpr double ONE_WAY = 0.020;
constexpr double ACCESS_RATE = 10e6;
constexpr double BOTTLENECK_RATE = 1e9;
constexpr double STEP = 0.010;
constexpr double PREFILL_TOKEN = 1e-6;

/// One client, 20 ms from a server. The direct transport ignores the links between them.
class NetworkCase : public TestCase
{
  public:
    NetworkCase(const std::string& name, const std::string& transport, bool ipv6)
        : TestCase(name + (ipv6 ? ", over IPv6" : "")),
          m_transport(transport),
          m_ipv6(ipv6)
    {
    }

  protected:
    void Build(double lossRate = 0)
    {
        const auto network = CreateObject<LlmTopologyHelper>();
        network->SetAttribute("LinkRate", StringValue("10Mbps"));
        network->SetAttribute("LossRate", DoubleValue(lossRate));
        network->SetAttribute("Ipv6", BooleanValue(m_ipv6));
        network->Build(1);
        network->AssignStreams(0);

        LlmServerHelper servers;
        servers.SetAttribute("ReplyBytes", UintegerValue(0));
        servers.SetCostModel("linear",
                             "StepTime",
                             TimeValue(Seconds(STEP)),
                             "PrefillTokenTime",
                             StringValue("1us"));
        m_server = DynamicCast<LlmServer>(servers.Install(network->GetServerNodes()).Get(0));

        LlmClientHelper clients(IsDirect() ? m_server->GetDirectAddress() : m_server->GetAddress());
        if (!IsDirect())
        {
            clients.SetAttribute("Transport", StringValue(m_transport));
        }
        m_client = DynamicCast<LlmClient>(clients.Install(network->GetClientNodes()).Get(0));
        m_client->TraceConnectWithoutContext("Outcome", MakeCallback(&NetworkCase::Record, this));
    }

    bool IsDirect() const
    {
        return m_transport == "direct";
    }

    void SendAt(double seconds, uint32_t promptTokens, uint32_t outputTokens)
    {
        LlmRequest request;
        request.index = m_sent++;
        request.promptTokens = promptTokens;
        request.outputTokens = outputTokens;
        Simulator::Schedule(Seconds(seconds), &LlmClient::Send, m_client, request);
    }

    /// In seconds; negative if no token came.
    double GetTtft(uint64_t index) const
    {
        const auto& [sent, outcome] = m_results.at(index);
        return (outcome.firstToken.value_or(Time(0)) - sent).GetSeconds();
    }

    std::string m_transport;
    bool m_ipv6;
    Ptr<LlmServer> m_server;
    Ptr<LlmClient> m_client;
    std::map<uint64_t, std::pair<Time, LlmClientOutcome>> m_results;

  private:
    void Record(const LlmRequest& request, const LlmClientOutcome& outcome)
    {
        const bool first = m_results.try_emplace(request.index, request.sendTime, outcome).second;
        NS_TEST_EXPECT_MSG_EQ(first, true, "a second outcome");
    }

    void DoTeardown() override
    {
        Simulator::Destroy();
        m_server = nullptr;
        m_client = nullptr;
        Config::Reset();
    }

    uint64_t m_sent{0};
};

class IdleLinkCase : public NetworkCase
{
  public:
    IdleLinkCase(const std::string& transport, bool ipv6)
        : NetworkCase("TTFT on an idle link", transport, ipv6)
    {
    }

  private:
    void DoRun() override
    {
        Build();
        SendAt(1, 100, 5);
        SendAt(2, 100, 5);
        Simulator::Run();

        // PPP and IP, then TCP with timestamps, or UDP with the transport's own 33 and 5 bytes.
        const bool tcp = m_transport != "udp";
        const double headers = 2 + (m_ipv6 ? 40 : 20) + (tcp ? 32 : 8 + 33 + 5);
        const auto cross = [](double bytes) {
            return ONE_WAY + 8 * bytes / ACCESS_RATE + 8 * bytes / BOTTLENECK_RATE;
        };
        const double onOpenConnection =
            cross(headers + 500 + 4 * 100) + STEP + 100 * PREFILL_TOKEN + cross(headers + 267);

        // TCP's SYNs have 4 more bytes of options, and as packets 4 for the MSS. Its ACK goes ahead
        // of the request.
        const double syn = headers + (m_transport == "tcp" ? 8 : 4);
        const double handshake =
            tcp ? 2 * cross(syn) + 8 * headers / ACCESS_RATE : 2 * cross(headers);
        NS_TEST_EXPECT_MSG_EQ_TOL(GetTtft(0), handshake + onOpenConnection, 2e-8, "new connection");
        NS_TEST_EXPECT_MSG_EQ_TOL(GetTtft(1), onOpenConnection, 2e-8, "reused connection");

        // The last token shares its packet with the closing event, or with four repeated tokens.
        // In a flow, every token takes the delay of the first.
        const double extra = m_transport == "flow" ? 0 : cross(tcp ? 267 : 4 * (30 + 4)) - ONE_WAY;
        const auto& [sent, outcome] = m_results.at(1);
        NS_TEST_EXPECT_MSG_EQ_TOL((outcome.finished.value_or(sent) - sent).GetSeconds(),
                                  onOpenConnection + 4 * STEP + extra,
                                  2e-8,
                                  "a token a step");
    }
};

class QuicIdleLinkCase : public NetworkCase
{
  public:
    explicit QuicIdleLinkCase(bool ipv6)
        : NetworkCase("TTFT on new, open and resumed connections", "quic", ipv6)
    {
    }

  private:
    void DoRun() override
    {
        Build();
        for (const double time : {1.0, 2.0, 2.015, 20.0})
        {
            SendAt(time, 100, 1);
        }
        Simulator::Run();

        // PPP, IP and UDP; a short header and a tag; STREAM with a 2-byte offset; DATA.
        const double headers = 2 + (m_ipv6 ? 40 : 20) + 8 + (11 + 16) + 6 + 3;
        const double bits = 8 * (2 * headers + 500 + 4 * 100 + 2 * 267 + ACK_BYTES);
        const double onOpenConnection =
            2 * ONE_WAY + bits / ACCESS_RATE + bits / BOTTLENECK_RATE + STEP + 100 * PREFILL_TOKEN;
        const double byte = 8 / ACCESS_RATE;
        NS_TEST_EXPECT_MSG_EQ_TOL(GetTtft(1), onOpenConnection, 4 * byte, "reused stream");
        NS_TEST_EXPECT_MSG_EQ_TOL(GetTtft(2), onOpenConnection, 10 * byte, "new stream");

        // An Initial each way is padded to 1200 bytes, and so is the client's acknowledgement. A
        // full handshake's answer is 2826 bytes instead. The slack is for headers and the
        // bottleneck.
        NS_TEST_EXPECT_MSG_EQ_TOL(GetTtft(0) - onOpenConnection,
                                  2 * ONE_WAY + (1200 + 2826) * byte,
                                  700 * byte,
                                  "new connection");
        NS_TEST_EXPECT_MSG_EQ_TOL(GetTtft(3) - onOpenConnection,
                                  2 * ONE_WAY + (1200 + 1200) * byte,
                                  700 * byte,
                                  "resumed connection");
    }

    static constexpr double ACK_BYTES = 6;
};

class PoolCase : public NetworkCase
{
  public:
    PoolCase(const std::string& transport, bool ipv6)
        : NetworkCase("pooling, KeepAlive and TLS", transport, ipv6)
    {
    }

  private:
    void DoRun() override
    {
        Config::SetDefault("ns3::LlmClient::TlsRoundTrips", UintegerValue(2));
        Build();
        // The time to send, and the round trips to the first token.
        const std::map<double, double> plan{{1, 4},    // Handshake, TLS and the request
                                            {2, 1},    // The connection is idle
                                            {2.01, 4}, // It is busy, so the pool grows
                                            {6.5, 1},  // Both are still kept
                                            {6.52, 1},
                                            {11.7, 4}}; // Both have expired
        for (const auto& step : plan)
        {
            SendAt(step.first, 1, 1);
        }
        Simulator::Run();
        uint64_t index = 0;
        for (const auto& [time, roundTrips] : plan)
        {
            const double ttft = GetTtft(index++);
            NS_TEST_EXPECT_MSG_EQ_TOL((ttft - STEP) / (2 * ONE_WAY),
                                      roundTrips,
                                      0.4,
                                      "sent at " << time);
        }
    }
};

class LongPromptCase : public NetworkCase
{
  public:
    LongPromptCase(const std::string& transport, bool ipv6)
        : NetworkCase("a prompt larger than the send buffer", transport, ipv6)
    {
    }

  private:
    void DoRun() override
    {
        Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(100'000));
        Build();
        SendAt(1, 150'000, 3);
        Simulator::Run();
        const auto& [sent, outcome] = m_results.at(0);
        NS_TEST_ASSERT_MSG_EQ(outcome.receivedTokens, 3, "tokens");
        const double upload =
            (outcome.server.value_or(LlmServerOutcome()).arrived.value_or(sent) - sent)
                .GetSeconds();
        const double atLinkRate = 8 * 600'500 / ACCESS_RATE;
        NS_TEST_EXPECT_MSG_GT(upload, atLinkRate + 3 * ONE_WAY, "faster than the link");
        NS_TEST_EXPECT_MSG_LT(upload,
                              1.07 * atLinkRate + 12 * 2 * ONE_WAY,
                              "more than headers and slow start");
    }
};

class LossCase : public NetworkCase
{
  public:
    LossCase(const std::string& transport, bool ipv6)
        : NetworkCase("2% loss", transport, ipv6)
    {
    }

  private:
    void DoRun() override
    {
        Build(0.02);
        for (uint32_t i = 0; i < 12; ++i)
        {
            SendAt(1 + 0.3 * i, 1 + 700 * i, 60 + i);
        }
        Simulator::Run();
        NS_TEST_ASSERT_MSG_EQ(m_results.size(), 12, "outcomes");
        for (const auto& [index, result] : m_results)
        {
            NS_TEST_EXPECT_MSG_EQ(std::string(ToString(result.second.status)),
                                  "completed",
                                  result.second.reason);
            NS_TEST_EXPECT_MSG_EQ(result.second.receivedTokens, 60 + index, "tokens");
        }
    }
};

class DisconnectCase : public NetworkCase
{
  public:
    DisconnectCase(const std::string& transport, bool ipv6)
        : NetworkCase("a client that stops frees its seat and memory", transport, ipv6)
    {
    }

  private:
    void DoRun() override
    {
        Build();
        SendAt(1, 100, 100'000);
        m_client->SetStopTime(Seconds(2));
        Simulator::Stop(Seconds(2 + (IsDirect() ? 0 : ONE_WAY) - 0.001));
        Simulator::Run();
        const auto before = m_server->GetEngine()->GetLoad();
        NS_TEST_EXPECT_MSG_EQ(before.seated, 1, "the server cannot know yet");
        NS_TEST_EXPECT_MSG_GT(before.kvTokens, 100, "memory in use");

        Simulator::Stop(Seconds(0.002 + STEP));
        Simulator::Run();
        const auto after = m_server->GetEngine()->GetLoad();
        NS_TEST_EXPECT_MSG_EQ(after.seated + after.kvTokens, 0, "still held");
        NS_TEST_EXPECT_MSG_EQ(m_results.size(), 1, "outcomes");
    }
};

class LossRefusedCase : public NetworkCase
{
  public:
    LossRefusedCase(const std::string& transport, bool ipv6)
        : NetworkCase("a lossy link is refused", transport, ipv6)
    {
    }

  private:
    void DoRun() override
    {
        Build(0.02);
        Simulator::Stop(Seconds(1));
        Simulator::Run();
        LlmRequest request;
        request.promptTokens = 100;
        request.outputTokens = 5;
        std::string message;
        // Outside an event, which ns-3 would leak as the error passed through it.
        try
        {
            m_client->Send(request);
        }
        catch (const LlmError& error)
        {
            message = error.what();
        }
        NS_TEST_EXPECT_MSG_NE(message.find("tcp"), std::string::npos, "no advice in: " << message);
    }
};

class NoDelayCase : public NetworkCase
{
  public:
    NoDelayCase()
        : NetworkCase("only the steps take time, whatever the size and the loss", "direct", false)
    {
    }

  private:
    void DoRun() override
    {
        Build(0.5);
        SendAt(1, 150'000, 5);
        Simulator::Run();
        // The default budget of 2048 tokens cuts the prompt into 74 steps.
        const double ttft = 74 * STEP + 150'000 * PREFILL_TOKEN;
        NS_TEST_EXPECT_MSG_EQ_TOL(GetTtft(0), ttft, 1e-9, "TTFT");
        const auto& [sent, outcome] = m_results.at(0);
        NS_TEST_EXPECT_MSG_EQ_TOL((outcome.finished.value_or(sent) - sent).GetSeconds(),
                                  ttft + 4 * STEP,
                                  1e-9,
                                  "a token a step");
    }
};

/// The cases that every transport over links must pass, and one for what it does about loss.
template <typename CaseWithLoss>
class LinkTransportSuite : public TestSuite
{
  public:
    explicit LinkTransportSuite(const std::string& transport)
        : TestSuite("llm-transport-" + transport, Type::SYSTEM)
    {
        for (const bool ipv6 : {false, true})
        {
            AddTestCase(new IdleLinkCase(transport, ipv6));
            AddTestCase(new PoolCase(transport, ipv6));
            AddTestCase(new LongPromptCase(transport, ipv6));
            AddTestCase(new CaseWithLoss(transport, ipv6));
            AddTestCase(new DisconnectCase(transport, ipv6));
        }
    }
};

class QuicTransportSuite : public TestSuite
{
  public:
    QuicTransportSuite()
        : TestSuite("llm-transport-quic", Type::SYSTEM)
    {
        for (const bool ipv6 : {false, true})
        {
            AddTestCase(new QuicIdleLinkCase(ipv6));
            AddTestCase(new LongPromptCase("quic", ipv6));
            AddTestCase(new LossCase("quic", ipv6));
            AddTestCase(new DisconnectCase("quic", ipv6));
        }
    }
};

class DirectTransportSuite : public TestSuite
{
  public:
    DirectTransportSuite()
        : TestSuite("llm-transport-direct", Type::SYSTEM)
    {
        AddTestCase(new NoDelayCase);
        AddTestCase(new DisconnectCase("direct", false));
    }
};

LinkTransportSuite<LossCase> g_tcpSuite("tcp");
LinkTransportSuite<LossCase> g_udpSuite("udp");
QuicTransportSuite g_quicSuite;
LinkTransportSuite<LossRefusedCase> g_flowSuite("flow");
DirectTransportSuite g_directSuite;

} // namespace
