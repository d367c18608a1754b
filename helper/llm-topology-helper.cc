// SPDX-License-Identifier: GPL-2.0-only

#include "llm-topology-helper.h"

#include "../model/io/llm-text.h"
#include "../model/transport/llm-outage-error-model.h"
#include "llm-link-builder.h"

#include "ns3/boolean.h"
#include "ns3/double.h"
#include "ns3/internet-stack-helper.h"
#include "ns3/llm-error.h"
#include "ns3/pointer.h"
#include "ns3/simulator.h"
#include "ns3/string.h"
#include "ns3/trace-helper.h"
#include "ns3/traffic-control-helper.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmTopologyHelper);

namespace
{

// A node scans its devices and routes for each packet, so no switch gets more than 32 children.
constexpr uint32_t FAN_OUT_BITS = 5;

constexpr llm::Subnet ACCESS_LINKS{0x0a000000}; // 10.0.0.0
constexpr llm::Subnet TRUNK_LINKS{0xac100000};  // 172.16.0.0
constexpr llm::Subnet SERVER_LINKS{0xc0a80000}; // 192.168.0.0
constexpr llm::Subnet SERVER_SIDE{0xc0a80000, 16};
constexpr uint32_t MAX_CLIENTS = 1 << 22;
constexpr uint32_t MAX_SERVERS = (1 << 14) - 2;

/// A trunk between switches adds 12 ns to a full packet at this rate.
constexpr uint64_t LEAST_TRUNK_RATE = 1'000'000'000'000;

QueueSize
LosslessQueue()
{
    return {QueueSizeUnit::PACKETS, std::numeric_limits<int32_t>::max()};
}

template <typename Parser>
auto
ParseList(const std::string& text, const std::string& what, Parser parse)
{
    std::vector<decltype(parse(text, what))> values;
    for (const auto& item : llm::Split(text, ','))
    {
        values.push_back(parse(item, what));
    }
    return values;
}

void
CheckCounts(uint32_t clients, uint32_t servers)
{
    if (clients == 0 || clients > MAX_CLIENTS || servers == 0 || servers > MAX_SERVERS)
    {
        throw LlmError("a topology needs 1 to " + std::to_string(MAX_CLIENTS) +
                       " clients and 1 to " + std::to_string(MAX_SERVERS) + " servers, not " +
                       std::to_string(clients) + " and " + std::to_string(servers));
    }
}

void
CheckCapture(const Ptr<PcapFileWrapper>& file, const std::string& path)
{
    if (file->Fail())
    {
        throw LlmError("cannot write '" + path + "': " + std::strerror(errno));
    }
}

/// As PointToPointHelper::EnablePcap, which ignores a write that fails.
void
Capture(const std::string& path, Ptr<NetDevice> device)
{
    const auto file = CreateObject<PcapFileWrapper>();
    file->Open(path, std::ios::out);
    CheckCapture(file, path);
    file->Init(PcapHelper::DLT_PPP);
    const Callback<void, Ptr<const Packet>> write([file, path](Ptr<const Packet> packet) {
        file->Write(Simulator::Now(), packet);
        CheckCapture(file, path);
    });
    device->TraceConnectWithoutContext("PromiscSniffer", write);
    Simulator::ScheduleDestroy(
        +[](Ptr<PcapFileWrapper> ended, std::string name) {
            // A failure during the run has been thrown already.
            if (!ended->Fail())
            {
                ended->Close();
                CheckCapture(ended, name);
            }
        },
        file,
        path);
}

} // namespace

TypeId
LlmTopologyHelper::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmTopologyHelper")
            .SetParent<Object>()
            .SetGroupName("LlmServing")
            .AddConstructor<LlmTopologyHelper>()
            .AddAttribute(
                "Network",
                "wan, lan, or none for nodes without links, whose applications talk with no delay.",
                StringValue("wan"),
                MakeStringAccessor(&LlmTopologyHelper::m_network),
                MakeStringChecker())
            .AddAttribute(
                "LinkDelay",
                "Propagation delay from a client to a server, one way and in all. A list such as "
                "5ms,50ms is dealt over the clients. Empty: 20ms for wan, 100us for lan.",
                StringValue(""),
                MakeStringAccessor(&LlmTopologyHelper::m_linkDelay),
                MakeStringChecker())
            .AddAttribute("LinkRate",
                          "Rate of a client's access link. A list is dealt over the clients. "
                          "Empty: 100Mbps for wan, 1Gbps for lan.",
                          StringValue(""),
                          MakeStringAccessor(&LlmTopologyHelper::m_linkRate),
                          MakeStringChecker())
            .AddAttribute(
                "BottleneckRate",
                "Rate of the link that all clients share. Empty: 1Gbps for wan, 10Gbps for lan.",
                StringValue(""),
                MakeStringAccessor(&LlmTopologyHelper::m_bottleneckRate),
                MakeStringChecker())
            .AddAttribute("BottleneckQueueDisc",
                          "fifo or fq-codel.",
                          StringValue("fifo"),
                          MakeStringAccessor(&LlmTopologyHelper::m_queueDisc),
                          MakeStringChecker())
            .AddAttribute("QueueSize",
                          "Size of the queue at each end of an access link and of the bottleneck.",
                          QueueSizeValue(QueueSize("1000p")),
                          MakeQueueSizeAccessor(&LlmTopologyHelper::m_queueSize),
                          MakeQueueSizeChecker())
            .AddAttribute("LossRate",
                          "Chance that an access link loses a packet, each way.",
                          DoubleValue(0),
                          MakeDoubleAccessor(&LlmTopologyHelper::m_lossRate),
                          MakeDoubleChecker<double>(0, 1))
            .AddAttribute("FabricRate",
                          "Rate of the link from each server, and from the router, to the fabric's "
                          "switch. The fabric loses no packet.",
                          StringValue("100Gbps"),
                          MakeStringAccessor(&LlmTopologyHelper::m_fabricRate),
                          MakeStringChecker())
            .AddAttribute("FabricDelay",
                          "Propagation delay between two hosts of the fabric, one way. It is part "
                          "of LinkDelay.",
                          TimeValue(MicroSeconds(10)),
                          MakeTimeAccessor(&LlmTopologyHelper::m_fabricDelay),
                          MakeTimeChecker(Time(0)))
            .AddAttribute("Ipv6",
                          "Use IPv6 in place of IPv4.",
                          BooleanValue(false),
                          MakeBooleanAccessor(&LlmTopologyHelper::m_ipv6),
                          MakeBooleanChecker());
    return tid;
}

void
LlmTopologyHelper::DoDispose()
{
    m_clients = m_servers = m_allNodes = NodeContainer();
    m_hostLinks = m_bottleneck = NetDeviceContainer();
    m_router = nullptr;
    m_losses.clear();
    Object::DoDispose();
}

void
LlmTopologyHelper::Build(uint32_t clients, uint32_t servers)
{
    CheckCounts(clients, servers);
    NodeContainer serverNodes;
    serverNodes.Create(servers);
    NodeContainer clientNodes;
    clientNodes.Create(clients);
    Build(clientNodes, serverNodes);
}

void
LlmTopologyHelper::Build(const NodeContainer& clients, const NodeContainer& servers)
{
    if (m_clients.GetN() > 0)
    {
        throw LlmError("LlmTopologyHelper::Build was called twice");
    }
    CheckCounts(clients.GetN(), servers.GetN());
    ResolveSettings();
    m_clients = clients;
    m_servers = servers;
    const uint32_t systemId = servers.Get(0)->GetSystemId();
    if (servers.GetN() > 1)
    {
        m_router = CreateObject<Node>(systemId);
    }
    if (m_network != "none")
    {
        llm::LinkBuilder builder(m_ipv6, systemId);
        BuildServerSide(builder, BuildAccess(builder));
        m_allNodes = builder.GetNodes();
    }
}

void
LlmTopologyHelper::ResolveSettings()
{
    if (m_network == "none")
    {
        if (!m_linkDelay.empty() || !m_linkRate.empty() || !m_bottleneckRate.empty() ||
            m_lossRate > 0)
        {
            LlmWarn("the network is 'none', so link delays, rates and losses have no effect; "
                    "choose lan or wan");
        }
        return;
    }
    if (m_network != "lan" && m_network != "wan")
    {
        throw LlmError("unknown network '" + m_network + "': expected none, lan or wan");
    }
    if (m_queueDisc != "fifo" && m_queueDisc != "fq-codel")
    {
        throw LlmError("unknown BottleneckQueueDisc '" + m_queueDisc +
                       "': expected fifo or fq-codel");
    }
    if (m_queueSize.GetValue() == 0 ||
        (m_queueDisc == "fq-codel" && m_queueSize.GetUnit() != QueueSizeUnit::PACKETS))
    {
        throw LlmError("QueueSize must be above 0, and under fq-codel in packets, such as 1000p");
    }
    const auto fill = [this](std::string& setting, const char* wan, const char* lan) {
        if (llm::Trim(setting).empty())
        {
            setting = m_network == "wan" ? wan : lan;
        }
    };
    fill(m_linkDelay, "20ms", "100us");
    fill(m_linkRate, "100Mbps", "1Gbps");
    fill(m_bottleneckRate, "1Gbps", "10Gbps");
}

Ptr<Node>
LlmTopologyHelper::BuildAccess(llm::LinkBuilder& builder)
{
    auto delays = ParseList(m_linkDelay, "LinkDelay", llm::ParseTime);
    const auto rates = ParseList(m_linkRate, "LinkRate", llm::ParseRate);
    if (std::max(delays.size(), rates.size()) > m_clients.GetN())
    {
        LlmWarn(
            "LinkDelay or LinkRate lists more values than there are clients; the rest are unused");
    }
    for (auto& delay : delays)
    {
        if (m_router && delay < m_fabricDelay)
        {
            LlmWarn("a LinkDelay is below FabricDelay, and was raised to it");
        }
        delay = Max(Time(0), m_router ? delay - m_fabricDelay : delay);
    }

    // Gives each group of 32 nodes a new switch.
    const auto gather = [&](const NodeContainer& children, auto link) {
        NodeContainer switches;
        for (uint32_t i = 0; i < children.GetN(); ++i)
        {
            if (i >> FAN_OUT_BITS == switches.GetN())
            {
                switches.Add(builder.AddSwitch());
            }
            link(i, children.Get(i), switches.Get(i >> FAN_OUT_BITS));
        }
        return switches;
    };

    auto level = gather(m_clients, [&](uint32_t i, Ptr<Node> client, Ptr<Node> parent) {
        builder.AddHost(client);
        const llm::LinkSettings access{rates[i % rates.size()],
                                       delays[i % delays.size()],
                                       m_queueSize};
        m_hostLinks.Add(builder.Link(client, parent, access, ACCESS_LINKS + i));
    });
    for (uint32_t i = 0; m_lossRate > 0 && i < m_hostLinks.GetN(); ++i)
    {
        auto loss = CreateObject<RateErrorModel>();
        loss->SetUnit(RateErrorModel::ERROR_UNIT_PACKET);
        loss->SetRate(m_lossRate);
        m_hostLinks.Get(i)->SetAttribute("ReceiveErrorModel", PointerValue(loss));
        m_losses.push_back(loss);
    }

    const uint64_t bottleneck = llm::ParseRate(m_bottleneckRate, "BottleneckRate").GetBitRate();
    const llm::LinkSettings trunk{DataRate(std::max(LEAST_TRUNK_RATE, bottleneck)),
                                  Time(0),
                                  LosslessQueue()};
    uint32_t trunks = 0;
    for (llm::Subnet block = ACCESS_LINKS; level.GetN() > 1;)
    {
        block.length -= FAN_OUT_BITS;
        level = gather(level, [&](uint32_t i, Ptr<Node> child, Ptr<Node> parent) {
            const auto behind = block + i;
            builder.Link(child, parent, trunk, TRUNK_LINKS + trunks++, &behind);
        });
    }
    return level.Get(0);
}

void
LlmTopologyHelper::BuildServerSide(llm::LinkBuilder& builder, Ptr<Node> gateway)
{
    // Under a queue disc, packets must wait in the disc and not in the device.
    const bool fqCoDel = m_queueDisc == "fq-codel";
    const llm::LinkSettings bottleneck{llm::ParseRate(m_bottleneckRate, "BottleneckRate"),
                                       Time(0),
                                       fqCoDel ? QueueSize("1p") : m_queueSize,
                                       fqCoDel};
    const llm::LinkSettings fabric{llm::ParseRate(m_fabricRate, "FabricRate"),
                                   m_fabricDelay / 2,
                                   LosslessQueue()};

    const auto front = m_router ? m_router : m_servers.Get(0);
    builder.AddHost(front);
    m_bottleneck =
        builder.Link(front, gateway, bottleneck, SERVER_LINKS, m_router ? &SERVER_SIDE : nullptr);
    if (fqCoDel)
    {
        TrafficControlHelper discs;
        discs.SetRootQueueDisc("ns3::FqCoDelQueueDisc", "MaxSize", QueueSizeValue(m_queueSize));
        discs.Install(m_bottleneck);
    }
    if (!m_router)
    {
        m_hostLinks.Add(m_bottleneck);
        return;
    }

    const auto fabricSwitch = builder.AddSwitch();
    const auto uplink =
        builder.Link(fabricSwitch, m_router, fabric, SERVER_LINKS + 1, &SERVER_SIDE);
    m_hostLinks.Add(NetDeviceContainer(uplink.Get(1), uplink.Get(0)));
    for (uint32_t i = 0; i < m_servers.GetN(); ++i)
    {
        builder.AddHost(m_servers.Get(i));
        m_hostLinks.Add(
            builder.Link(m_servers.Get(i), fabricSwitch, fabric, SERVER_LINKS + (i + 2)));
    }
}

const NodeContainer&
LlmTopologyHelper::GetClientNodes() const
{
    return m_clients;
}

const NodeContainer&
LlmTopologyHelper::GetServerNodes() const
{
    return m_servers;
}

Ptr<Node>
LlmTopologyHelper::GetRouterNode() const
{
    return m_router;
}

NetDeviceContainer
LlmTopologyHelper::GetLink(Ptr<Node> host) const
{
    for (uint32_t i = 0; i < m_hostLinks.GetN(); i += 2)
    {
        if (m_hostLinks.Get(i)->GetNode() == host)
        {
            return {m_hostLinks.Get(i), m_hostLinks.Get(i + 1)};
        }
    }
    throw LlmError("LlmTopologyHelper::GetLink: this topology has no link of that node");
}

NetDeviceContainer
LlmTopologyHelper::GetBottleneck() const
{
    if (m_bottleneck.GetN() == 0)
    {
        throw LlmError("the topology has no links: its network is 'none', or Build was not called");
    }
    return m_bottleneck;
}

void
LlmTopologyHelper::AddOutage(const NetDeviceContainer& link, Time start, Time duration)
{
    if (start.IsStrictlyNegative() || duration.IsStrictlyNegative())
    {
        throw LlmError("an outage's start and duration cannot be negative");
    }
    const Time end = start + Min(duration, Time::Max() - start);
    for (auto it = link.Begin(); it != link.End(); ++it)
    {
        LlmOutageErrorModel::Install(*it)->GetSchedule().AddOutage(start.GetTimeStep(),
                                                                   end.GetTimeStep());
    }
}

void
LlmTopologyHelper::EnablePcap(const std::string& prefix) const
{
    Capture(prefix + "-bottleneck.pcap", GetBottleneck().Get(0));
    for (uint32_t i = 0; m_router && i < m_servers.GetN(); ++i)
    {
        Capture(prefix + "-server-" + std::to_string(i) + ".pcap",
                GetLink(m_servers.Get(i)).Get(0));
    }
}

int64_t
LlmTopologyHelper::AssignStreams(int64_t stream) const
{
    int64_t next = stream;
    for (const auto& loss : m_losses)
    {
        next += loss->AssignStreams(next);
    }
    return next - stream + InternetStackHelper().AssignStreams(m_allNodes, next);
}

} // namespace ns3
