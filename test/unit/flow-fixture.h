// SPDX-License-Identifier: GPL-2.0-only

#ifndef FLOW_FIXTURE_H
#define FLOW_FIXTURE_H

#include "model/common/llm-type-names.h"
#include "model/transport/llm-message.h"

#include "ns3/core-module.h"
#include "ns3/internet-module.h"
#include "ns3/llm-serving-module.h"
#include "ns3/llm-transport.h"
#include "ns3/network-module.h"
#include "ns3/point-to-point-module.h"

#include <deque>
#include <gtest/gtest.h>
#include <string>
#include <vector>

namespace ns3::llm
{

constexpr uint16_t PORT = 9000;
constexpr uint64_t MEBIBYTE = 1 << 20;

/// Seconds on the wire for a payload in 1448-byte segments, under TCP, IPv4 and PPP headers.
inline double
WireTime(double payload, double bitsPerSecond)
{
    return (payload + 54 * std::ceil(payload / 1448)) * 8 / bitsPerSecond;
}

inline Message
Data(uint64_t bytes)
{
    return {KvMessage{KvMessage::Kind::DATA, 1}, bytes};
}

/// Records what one end of a connection hears.
struct End : LlmConnection::Listener
{
    explicit End(Ptr<LlmConnection> end)
        : connection(end)
    {
        connection->SetListener(this);
    }

    ~End() override
    {
        connection->Abandon();
    }

    void OnOpen() override
    {
        opened = Simulator::Now().GetSeconds();
    }

    void OnMessage(Message& message) override
    {
        times.push_back(Simulator::Now().GetSeconds());
        messages.push_back(message);
    }

    void OnClosed(const std::string& why) override
    {
        closed = Simulator::Now().GetSeconds();
        reason = why;
    }

    /// Sends at a time in seconds, counted from now.
    void SendAt(double time, const Message& message)
    {
        Simulator::Schedule(Seconds(time), [this, message] { connection->Send(message); });
    }

    Ptr<LlmConnection> connection;
    double opened{-1};
    double closed{-1};
    std::string reason;
    std::vector<double> times;
    std::vector<Message> messages;
};

class Flow : public testing::Test
{
  protected:
    void TearDown() override
    {
        callers.clear();
        callees.clear();
        for (const auto& transport : transports)
        {
            transport->Dispose();
        }
        transports.clear();
        Simulator::Destroy();
        Config::Reset();
        LlmTakeWarnings();
    }

    void Build(const std::string& delay,
               const std::string& access,
               const std::string& bottleneck,
               uint32_t clients = 1,
               uint32_t servers = 1)
    {
        net = CreateObjectWithAttributes<LlmTopologyHelper>("LinkDelay",
                                                            StringValue(delay),
                                                            "LinkRate",
                                                            StringValue(access),
                                                            "BottleneckRate",
                                                            StringValue(bottleneck));
        net->Build(clients, servers);
    }

    static void UseTcp(const char* profile)
    {
        Config::SetDefault("ns3::LlmTcpTransport::Profile", StringValue(profile));
    }

    Ptr<LlmTransport> MakeTransport(const std::string& name, Ptr<Node> node)
    {
        return transports.emplace_back(
            LlmTransport::Create(llm::FindType(LlmTransport::GetTypeId(), name), node));
    }

    Address Listen(Ptr<Node> node, const std::string& transport = "flow")
    {
        MakeTransport(transport, node)->Listen(PORT, [this](Ptr<LlmConnection> connection) {
            callees.emplace_back(connection);
        });
        if (const auto ipv4 = node->GetObject<Ipv4>())
        {
            return InetSocketAddress(ipv4->GetAddress(1, 0).GetLocal(), PORT);
        }
        return Inet6SocketAddress(node->GetObject<Ipv6>()->GetAddress(1, 1).GetAddress(), PORT);
    }

    End& Connect(Ptr<Node> node, const Address& remote, const std::string& transport = "flow")
    {
        return callers.emplace_back(MakeTransport(transport, node)->Connect(remote));
    }

    /// Connects every client to the server, and runs to the time 1 s.
    void ConnectAll(const std::string& transport = "flow")
    {
        const auto address = Listen(net->GetServerNodes().Get(0), transport);
        RunFor(0.001);
        for (uint32_t i = 0; i < net->GetClientNodes().GetN(); ++i)
        {
            Connect(net->GetClientNodes().Get(i), address, transport);
        }
        RunFor(0.999);
    }

    static void RunFor(double seconds)
    {
        Simulator::Stop(Seconds(seconds));
        Simulator::Run();
    }

    /// The clients' applications, with Poisson arrivals over all of them.
    ApplicationContainer InstallApplications(const NodeContainer& nodes,
                                             const std::string& transport,
                                             double rate,
                                             uint32_t requests)
    {
        if (server.GetN() == 0)
        {
            LlmServerHelper helper;
            helper.SetCostModel("linear",
                                "StepTime",
                                StringValue("7ms"),
                                "PrefillTokenTime",
                                StringValue("20us"));
            server = helper.Install(net->GetServerNodes());
        }
        const auto workload =
            CreateObjectWithAttributes<LlmSyntheticWorkload>("Rate",
                                                             DoubleValue(rate),
                                                             "NumRequests",
                                                             UintegerValue(requests));
        workload->AssignStreams(1000 * static_cast<int64_t>(requests));
        clientHelper = clientHelper.value_or(LlmClientHelper(server.Get(0)));
        clientHelper->SetAttribute("Transport", StringValue(transport));
        return clientHelper->Install(nodes, workload);
    }

    void Reset()
    {
        TearDown();
        server = {};
        clientHelper.reset();
    }

    template <typename Action>
    static void ExpectRefusal(const std::string& cause, Action action)
    {
        try
        {
            action();
            ADD_FAILURE() << "not refused: " << cause;
        }
        catch (const LlmError& error)
        {
            const std::string text = error.what();
            EXPECT_NE(text.find(cause), std::string::npos) << text;
            EXPECT_NE(text.find("tcp"), std::string::npos) << text;
        }
    }

    static bool Warned(const std::string& words)
    {
        const auto warnings = LlmTakeWarnings();
        return std::any_of(warnings.begin(), warnings.end(), [&](const std::string& warning) {
            return warning.find(words) != std::string::npos;
        });
    }

    Ptr<LlmTopologyHelper> net;
    ApplicationContainer server;
    std::optional<LlmClientHelper> clientHelper;
    std::vector<Ptr<LlmTransport>> transports;
    std::deque<End> callers;
    std::deque<End> callees;
};

} // namespace ns3::llm

#endif // FLOW_FIXTURE_H
