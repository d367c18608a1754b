// SPDX-License-Identifier: GPL-2.0-only

#ifndef TRANSPORT_FIXTURE_H
#define TRANSPORT_FIXTURE_H

#include "model/common/llm-type-names.h"
#include "model/transport/llm-message.h"

#include "ns3/boolean.h"
#include "ns3/config.h"
#include "ns3/inet-socket-address.h"
#include "ns3/inet6-socket-address.h"
#include "ns3/ipv4.h"
#include "ns3/ipv6.h"
#include "ns3/llm-error.h"
#include "ns3/llm-topology-helper.h"
#include "ns3/llm-transport.h"
#include "ns3/simulator.h"
#include "ns3/string.h"

#include <gtest/gtest.h>
#include <list>

namespace ns3::llm::test
{

constexpr uint16_t PORT = 8000;

/// Records what one end of a connection hears.
struct End : LlmConnection::Listener
{
    void OnOpen() override
    {
        opened = Simulator::Now();
        if (whenOpen)
        {
            whenOpen();
        }
    }

    void OnMessage(Message& message) override
    {
        messages.push_back(message);
        times.push_back(Simulator::Now());
    }

    void OnClosed(const std::string& why) override
    {
        EXPECT_EQ(reason, "");
        reason = why;
        closed = Simulator::Now();
        connection = nullptr;
    }

    Ptr<LlmConnection> connection;
    std::function<void()> whenOpen;
    std::vector<Message> messages;
    std::vector<Time> times;
    Time opened;
    Time closed;
    std::string reason;
};

inline Message
Token(uint32_t index)
{
    TokensMessage tokens;
    tokens.firstIndex = index;
    tokens.count = 1;
    return {tokens, 267};
}

inline Message
Bulk(uint64_t bytes)
{
    return {KvMessage{KvMessage::Kind::DATA, bytes}, bytes};
}

inline void
At(Time time, std::function<void()> action)
{
    Simulator::Schedule(time - Simulator::Now(), [action = std::move(action)] { action(); });
}

/// Transports with no applications, on the standard topology: 20 ms one way, at 100 Mb/s.
class Network : public testing::Test
{
  protected:
    void TearDown() override
    {
        m_ends.clear();
        for (const auto& transport : m_transports)
        {
            transport->Dispose();
        }
        Simulator::Destroy();
        Config::Reset();
        LlmTakeWarnings();
    }

    void Set(const std::string& name, const std::string& value)
    {
        m_topology->SetAttribute(name, StringValue(value));
    }

    void Build(uint32_t clients = 1, uint32_t servers = 1)
    {
        m_topology->SetAttribute("Ipv6", BooleanValue(m_ipv6));
        m_topology->Build(clients, servers);
        m_topology->AssignStreams(1);
    }

    Ptr<Node> Client(uint32_t index = 0) const
    {
        return m_topology->GetClientNodes().Get(index);
    }

    Ptr<Node> Server(uint32_t index = 0) const
    {
        return m_topology->GetServerNodes().Get(index);
    }

    Address AddressOf(Ptr<Node> node) const
    {
        if (m_ipv6)
        {
            return Inet6SocketAddress(node->GetObject<Ipv6>()->GetAddress(1, 1).GetAddress(), PORT);
        }
        return InetSocketAddress(node->GetObject<Ipv4>()->GetAddress(1, 0).GetLocal(), PORT);
    }

    Ptr<LlmTransport> MakeTransport(Ptr<Node> node)
    {
        return m_transports.emplace_back(
            LlmTransport::Create(llm::FindType(LlmTransport::GetTypeId(), m_name), node));
    }

    End& Adopt(Ptr<LlmConnection> connection)
    {
        auto& end = m_ends.emplace_back();
        end.connection = connection;
        connection->SetListener(&end);
        return end;
    }

    Ptr<LlmTransport> Listen(Ptr<Node> node, Ptr<LlmTransport> transport = nullptr)
    {
        transport = transport ? transport : MakeTransport(node);
        transport->Listen(PORT, [this](Ptr<LlmConnection> connection) {
            m_accepted.push_back(&Adopt(connection));
        });
        return transport;
    }

    /// Connects now, and sends the messages once the connection is open.
    End& Connect(Ptr<Node> from, Ptr<Node> to, const std::vector<Message>& messages = {})
    {
        return Connect(MakeTransport(from), to, messages);
    }

    End& Connect(Ptr<LlmTransport> from, Ptr<Node> to, const std::vector<Message>& messages = {})
    {
        auto& end = Adopt(from->Connect(AddressOf(to)));
        end.whenOpen = [&end, messages] {
            for (const auto& message : messages)
            {
                end.connection->Send(message);
            }
        };
        if (end.connection->IsOpen())
        {
            end.OnOpen();
        }
        return end;
    }

    /// The accepted end sends a token every 20 ms from this time on.
    void Stream(Time start, uint32_t tokens, size_t accepted = 0)
    {
        for (uint32_t i = 0; i < tokens; ++i)
        {
            At(start + MilliSeconds(20) * i, [this, i, accepted] {
                if (const auto connection = m_accepted.at(accepted)->connection)
                {
                    connection->Send(Token(i));
                }
            });
        }
    }

    static void ExpectTokens(const End& end, uint32_t count)
    {
        ASSERT_EQ(end.messages.size(), count);
        for (uint32_t i = 0; i < count; ++i)
        {
            ASSERT_EQ(std::get<TokensMessage>(end.messages[i].body).firstIndex, i);
        }
    }

    /// Runs until nothing is left to do, which must be within a day.
    static void Run()
    {
        constexpr double DAY = 86400;
        bool stopped = false;
        Simulator::Schedule(Seconds(DAY), [&] {
            stopped = !Simulator::IsFinished();
            Simulator::Stop();
        });
        Simulator::Run();
        EXPECT_FALSE(stopped);
    }

    std::string m_name{"tcp"};
    bool m_ipv6{false};
    Ptr<LlmTopologyHelper> m_topology{CreateObject<LlmTopologyHelper>()};
    std::vector<Ptr<LlmTransport>> m_transports;
    std::list<End> m_ends;
    std::vector<End*> m_accepted;
};

} // namespace ns3::llm::test

#endif // TRANSPORT_FIXTURE_H
