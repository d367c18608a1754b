// SPDX-License-Identifier: GPL-2.0-only

// The yardstick of the network benchmarks: llm-sim's topology with none of the module's
// applications. Usage: llm-bare-network CLIENTS [REQUESTS_CSV STEP]
// With a run's requests.csv, plain sockets send the same segments, the tokens once a STEP.

#include "model/io/llm-text.h"
#include "model/transport/tcp/llm-tcp-settings.h"

#include "ns3/core-module.h"
#include "ns3/inet-socket-address.h"
#include "ns3/ipv4.h"
#include "ns3/llm-error.h"
#include "ns3/llm-topology-helper.h"
#include "ns3/packet.h"
#include "ns3/socket.h"
#include "ns3/tcp-socket-factory.h"

#include <algorithm>
#include <deque>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

using namespace ns3;

namespace
{

// The defaults of LlmClient and LlmServer.
constexpr uint32_t REQUEST_BYTES = 500;
constexpr uint32_t PROMPT_TOKEN_BYTES = 4;
constexpr uint32_t REPLY_BYTES = 500;
constexpr uint32_t TOKEN_BYTES = 267;
constexpr double KEEP_ALIVE_SECONDS = 5;

struct Request
{
    double sent;
    uint32_t client;
    uint32_t promptTokens;
    uint32_t outputTokens;
};

std::vector<Request>
ReadRequests(const std::string& path)
{
    std::ifstream file(path);
    std::string line;
    if (!std::getline(file, line))
    {
        throw LlmError("cannot read '" + path + "'");
    }
    const auto names = llm::Split(line, ',');
    std::vector<Request> requests;
    while (std::getline(file, line))
    {
        const auto fields = llm::Split(line, ',');
        const auto get = [&](const char* name) {
            const auto column = std::find(names.begin(), names.end(), name) - names.begin();
            return std::stod(std::string(fields.at(column)));
        };
        const auto count = [&](const char* name) { return static_cast<uint32_t>(get(name)); };
        requests.push_back(
            {get("sent_s"), count("client"), count("prompt_tokens"), count("output_tokens")});
    }
    return requests;
}

/// Sends requests over pooled connections, and answers each with a token a step.
class Replay
{
  public:
    Replay(Ptr<LlmTopologyHelper> network, Time step)
        : m_clients(network->GetClientNodes()),
          m_step(step),
          m_overrides(llm::GetTcpOverrides(false)),
          m_idle(m_clients.GetN())
    {
        const auto server = network->GetServerNodes().Get(0);
        m_address = InetSocketAddress(server->GetObject<Ipv4>()->GetAddress(1, 0).GetLocal(), 8000);
        m_listener = MakeSocket(server);
        m_listener->Bind(m_address);
        m_listener->Listen();
        m_listener->SetAcceptCallback(MakeNullCallback<bool, Ptr<Socket>, const Address&>(),
                                      MakeCallback(&Replay::Accept, this));
    }

    void Send(Request request)
    {
        auto& idle = m_idle.at(request.client);
        const bool isNew = idle.empty();
        if (isNew)
        {
            idle.push_back(&m_connections.emplace_back());
        }
        auto* connection = idle.back();
        idle.pop_back();
        connection->expiry.Cancel();
        connection->request = request;
        connection->requestBytesLeft = REQUEST_BYTES + PROMPT_TOKEN_BYTES * request.promptTokens;
        connection->replyBytesLeft = REPLY_BYTES + TOKEN_BYTES * (request.outputTokens + 1);
        connection->tokensSent = 0;
        if (isNew)
        {
            connection->client = MakeSocket(m_clients.Get(request.client));
            connection->client->SetRecvCallback(MakeBoundCallback(&ReadReply, this, connection));
            connection->client->Connect(m_address);
            Address local;
            connection->client->GetSockName(local);
            m_connecting[local] = connection;
        }
        connection->client->Send(Create<Packet>(connection->requestBytesLeft));
    }

    uint64_t GetCompleted() const
    {
        return m_completed;
    }

  private:
    struct Connection
    {
        Ptr<Socket> client;
        Ptr<Socket> server;
        Request request;
        uint32_t requestBytesLeft;
        uint32_t replyBytesLeft;
        uint32_t tokensSent;
        EventId expiry;
    };

    static uint32_t Drain(Ptr<Socket> socket)
    {
        const auto packet = socket->Recv();
        return packet ? packet->GetSize() : 0;
    }

    static void ReadRequest(Replay* self, Connection* connection, Ptr<Socket> socket)
    {
        const uint32_t bytes = Drain(socket);
        if (bytes > 0 && (connection->requestBytesLeft -= bytes) == 0)
        {
            if (self->m_replying.empty())
            {
                Simulator::Schedule(self->m_step, &Replay::Step, self);
            }
            self->m_replying.push_back(connection);
        }
    }

    static void ReadReply(Replay* self, Connection* connection, Ptr<Socket> socket)
    {
        const uint32_t bytes = Drain(socket);
        if (bytes > 0 && (connection->replyBytesLeft -= bytes) == 0)
        {
            ++self->m_completed;
            self->m_idle[connection->request.client].push_back(connection);
            connection->expiry =
                Simulator::Schedule(Seconds(KEEP_ALIVE_SECONDS), &Replay::Expire, self, connection);
        }
    }

    static void Close(Ptr<Socket> socket)
    {
        socket->Close();
    }

    Ptr<Socket> MakeSocket(Ptr<Node> node) const
    {
        const auto socket = Socket::CreateSocket(node, TcpSocketFactory::GetTypeId());
        for (const auto& [name, value] : m_overrides)
        {
            socket->SetAttribute(name, *value);
        }
        return socket;
    }

    void Accept(Ptr<Socket> socket, const Address& from)
    {
        auto* connection = m_connecting.extract(from).mapped();
        connection->server = socket;
        socket->SetRecvCallback(MakeBoundCallback(&ReadRequest, this, connection));
        socket->SetCloseCallbacks(MakeCallback(&Close), MakeNullCallback<void, Ptr<Socket>>());
    }

    void Step()
    {
        const auto sendToken = [](Connection* connection) {
            // The headers go with the first token, and a closing event with the last.
            const bool first = connection->tokensSent++ == 0;
            const bool last = connection->tokensSent == connection->request.outputTokens;
            connection->server->Send(
                Create<Packet>((first ? REPLY_BYTES : 0) + TOKEN_BYTES * (last ? 2 : 1)));
            return last;
        };
        m_replying.erase(std::remove_if(m_replying.begin(), m_replying.end(), sendToken),
                         m_replying.end());
        if (!m_replying.empty())
        {
            Simulator::Schedule(m_step, &Replay::Step, this);
        }
    }

    void Expire(Connection* connection)
    {
        auto& idle = m_idle[connection->request.client];
        idle.erase(std::find(idle.begin(), idle.end(), connection));
        connection->client->Close();
    }

    NodeContainer m_clients;
    Time m_step;
    llm::TcpOverrides m_overrides;
    Address m_address;
    Ptr<Socket> m_listener;
    std::deque<Connection> m_connections;
    std::map<Address, Connection*> m_connecting;
    std::vector<std::vector<Connection*>> m_idle;
    std::vector<Connection*> m_replying;
    uint64_t m_completed{0};
};

} // namespace

int
main(int argc, char* argv[])
try
{
    if (argc != 2 && argc != 4)
    {
        throw LlmError("usage: llm-bare-network CLIENTS [REQUESTS_CSV STEP]");
    }
    const auto network = CreateObject<LlmTopologyHelper>();
    network->Build(std::stoul(argv[1]));
    const auto requests = argc == 4 ? ReadRequests(argv[2]) : std::vector<Request>();
    Replay replay(network, argc == 4 ? llm::ParseTime(argv[3], "STEP") : Time());
    for (const auto& request : requests)
    {
        Simulator::Schedule(Seconds(request.sent), &Replay::Send, &replay, request);
    }
    Simulator::Run();
    if (replay.GetCompleted() != requests.size())
    {
        throw LlmError("only " + std::to_string(replay.GetCompleted()) + " requests completed");
    }
    Simulator::Destroy();
    return 0;
}

catch (const std::exception& error)
{
    std::cerr << "llm-bare-network: " << error.what() << "\n";
    return 1;
}
