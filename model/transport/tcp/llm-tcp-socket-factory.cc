// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-socket-factory.h"

#include "../../common/llm-defaults.h"
#include "llm-tcp-linux-socket.h"

#include "ns3/object-factory.h"
#include "ns3/rtt-estimator.h"
#include "ns3/socket-factory.h"
#include "ns3/tcp-cubic.h"
#include "ns3/tcp-l4-protocol.h"

namespace ns3::llm
{

namespace
{

/// Whether the script has tuned ns-3's CUBIC, and so means that one.
bool
IsCubicTuned()
{
    const TypeId cubic = TcpCubic::GetTypeId();
    for (size_t i = 0; i < cubic.GetAttributeN(); ++i)
    {
        if (AttributeDefault{cubic, i}.IsChanged())
        {
            return true;
        }
    }
    return false;
}

class LinuxTcpSocketFactory : public SocketFactory
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::llm::LinuxTcpSocketFactory").SetParent<SocketFactory>();
        return tid;
    }

    Ptr<Socket> CreateSocket() override
    {
        const auto tcp = GetObject<TcpL4Protocol>();
        TypeIdValue algorithm;
        tcp->GetAttribute("SocketType", algorithm);
        ObjectFactory factory;
        factory.SetTypeId(algorithm.Get());

        const auto socket =
            CreateObject<LinuxTcpSocket>(algorithm.Get() == TcpCubic::GetTypeId() && !m_cubicTuned);
        socket->SetNode(GetObject<Node>());
        socket->SetTcp(tcp);
        socket->SetRtt(CreateObject<RttMeanDeviation>());
        socket->SetCongestionControlAlgorithm(factory.Create<TcpCongestionOps>());
        return socket;
    }

  private:
    bool m_cubicTuned{IsCubicTuned()};
};

} // namespace

TypeId
ProvideLinuxTcpSocketFactory(Ptr<Node> node)
{
    if (!node->GetObject<LinuxTcpSocketFactory>())
    {
        node->AggregateObject(CreateObject<LinuxTcpSocketFactory>());
    }
    return LinuxTcpSocketFactory::GetTypeId();
}

} // namespace ns3::llm
