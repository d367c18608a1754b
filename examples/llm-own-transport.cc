// SPDX-License-Identifier: GPL-2.0-only

// A transport of your own: an ideal one, whose messages all take the same time. It shows how much
// of the latency is due to handshakes and windows, and not to distance. Compare:
//
//   llm-own-transport --promptTokens=8000 --rate=0.2 --sweep=transport:tcp,IdealTransport

#include "ns3/core-module.h"
#include "ns3/inet-socket-address.h"
#include "ns3/ipv4.h"
#include "ns3/llm-serving-module.h"

#include <map>

using namespace ns3;

/// One end of a connection. A real transport would send packets where this one schedules calls.
class IdealConnection : public LlmByteConnection
{
  public:
    void Open(Ptr<IdealConnection> peer, Time delay)
    {
        m_peer = peer;
        m_delay = delay;
        ReportOpen();
    }

    void Close() override
    {
        if (m_peer)
        {
            Simulator::Schedule(m_delay, &IdealConnection::OnClosed, m_peer);
        }
        Abandon();
    }

    void Abandon() override
    {
        m_state = State::CLOSED;
        m_peer = nullptr;
    }

    void OnClosed()
    {
        m_peer = nullptr;
        ReportClosed("connection closed by peer");
    }

  private:
    void SendBytes(std::vector<uint8_t> head, uint64_t size) override
    {
        Simulator::Schedule(m_delay, [peer = m_peer, head, size] {
            peer->ReportBytes(head.data(), head.size());
            peer->ReportBytes(nullptr, size - head.size());
        });
    }

    Ptr<IdealConnection> m_peer;
    Time m_delay;
};

class IdealTransport : public LlmTransport
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::IdealTransport")
                                .SetParent<LlmTransport>()
                                .AddConstructor<IdealTransport>()
                                .AddAttribute("Delay",
                                              "The time that every message takes.",
                                              TimeValue(MilliSeconds(20)),
                                              MakeTimeAccessor(&IdealTransport::m_delay),
                                              MakeTimeChecker(Time(0)));
        return tid;
    }

    void Listen(uint16_t port, AcceptCallback accept) override
    {
        if (const auto ip = m_node->GetObject<Ipv4>())
        {
            m_address = InetSocketAddress(ip->GetAddress(1, 0).GetLocal(), port);
            g_listeners[m_address] = accept;
        }
    }

    void StopListening() override
    {
        g_listeners.erase(m_address);
    }

    Ptr<LlmConnection> Connect(const Address& remote) override
    {
        const auto caller = ns3::Create<IdealConnection>();
        if (const auto listener = g_listeners.find(remote); listener != g_listeners.end())
        {
            const auto callee = ns3::Create<IdealConnection>();
            caller->Open(callee, m_delay);
            callee->Open(caller, m_delay);
            listener->second(callee);
        }
        else
        {
            Simulator::Schedule(2 * m_delay, &IdealConnection::OnClosed, caller);
        }
        return caller;
    }

  private:
    inline static std::map<Address, AcceptCallback> g_listeners;

    Time m_delay;
    Address m_address;
};

NS_OBJECT_ENSURE_REGISTERED(IdealTransport);

int
main(int argc, char* argv[])
{
    LlmExperimentHelper experiment("Runs llm-sim's scenario over a transport of this script.");
    experiment.SetDefault("policy", "chunked");
    experiment.SetDefault("transport", "IdealTransport");
    experiment.SetDefault("ns3::LlmServer::Transports", "tcp,udp,flow,IdealTransport");
    experiment.SetDefault("ns3::LlmRouter::Transports", "tcp,udp,flow,IdealTransport");
    return experiment.Main(argc, argv);
}
