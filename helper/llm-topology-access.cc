// SPDX-License-Identifier: GPL-2.0-only

// The part of LlmTopologyHelper that joins the clients to their gateway.

#include "../model/io/llm-text.h"
#include "../model/stats/llm-link-tiers.h"
#include "../model/transport/link/llm-link-trace-file.h"
#include "../model/transport/link/llm-link-trace-player.h"
#include "../model/transport/llm-outage-error-model.h"
#include "llm-link-builder.h"
#include "llm-topology-helper.h"

#include "ns3/pointer.h"

#include <algorithm>
#include <map>

namespace ns3
{

namespace
{

// A node scans its devices and routes for each packet, so no switch gets more than 32 children.
constexpr uint32_t FAN_OUT_BITS = 5;

constexpr llm::Subnet ACCESS_LINKS{0x0a000000}; // 10.0.0.0
constexpr llm::Subnet TRUNK_LINKS{0xac100000};  // 172.16.0.0

/// A trunk between switches adds 12 ns to a full packet at this rate.
constexpr uint64_t LEAST_TRUNK_RATE = 1'000'000'000'000;

using LinkTraces = std::vector<std::shared_ptr<const llm::LinkTrace>>;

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

/// A client's value from a list. The list is empty if a trace gives the value.
template <typename Value>
Value
Deal(const std::vector<Value>& values, uint32_t client)
{
    return values.empty() ? Value() : values[client % values.size()];
}

LinkTraces
ReadLinkTraces(const std::string& list, Time period, Time delayElsewhere)
{
    std::map<std::string, LinkTraces::value_type> read;
    return ParseList(list,
                     "ns3::LlmTopologyHelper::LinkTrace",
                     [&](const std::string& path, const std::string& what) {
                         if (path.empty())
                         {
                             throw LlmError(what + " has an empty name in its list");
                         }
                         auto& trace = read[path];
                         return trace = trace ? trace
                                              : llm::ReadLinkTrace(path, period, delayElsewhere);
                     });
}

void
WarnIfReplaced(const std::string& value, const std::string& attribute)
{
    if (!llm::Trim(value).empty())
    {
        LlmWarn("ns3::LlmTopologyHelper::" + attribute +
                " has no effect where ns3::LlmTopologyHelper::LinkTrace gives that value");
    }
}

} // namespace

Ptr<Node>
LlmTopologyHelper::BuildAccess(llm::LinkBuilder& builder)
{
    const auto traces =
        ReadLinkTraces(m_linkTrace, m_linkTracePeriod, m_router ? m_fabricDelay : Time(0));
    const std::size_t withDelays =
        std::count_if(traces.begin(), traces.end(), [](const auto& trace) {
            return trace->GetLeastDelay().has_value();
        });
    if (withDelays > 0)
    {
        WarnIfReplaced(m_linkDelay, "LinkDelay");
    }
    if (traces.empty() || withDelays < traces.size())
    {
        Fill(m_linkDelay, "20ms", "100us");
    }
    traces.empty() ? Fill(m_linkRate, "100Mbps", "1Gbps") : WarnIfReplaced(m_linkRate, "LinkRate");

    auto delays = ParseList(m_linkDelay, "LinkDelay", llm::ParseTime);
    const auto rates = ParseList(m_linkRate, "LinkRate", llm::ParseRate);
    if (std::max(delays.size(), rates.size()) > m_clients.GetN())
    {
        LlmWarn(
            "LinkDelay or LinkRate lists more values than there are clients; the rest are unused");
    }
    if (traces.size() > m_clients.GetN())
    {
        LlmWarn("ns3::LlmTopologyHelper::LinkTrace lists more files than there are clients; the "
                "rest are unused");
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
        const llm::LinkSettings access{Deal(rates, i), Deal(delays, i), m_queueSize};
        const auto link = builder.Link(client, parent, access, ACCESS_LINKS + i);
        llm::AddToLinkTier("access", {link.Get(0), link.Get(1)});
        m_hostLinks.Add(link);
    });
    for (uint32_t i = 0; m_lossRate > 0 && i < m_hostLinks.GetN(); ++i)
    {
        auto loss = CreateObject<RateErrorModel>();
        loss->SetUnit(RateErrorModel::ERROR_UNIT_PACKET);
        loss->SetRate(m_lossRate);
        m_hostLinks.Get(i)->SetAttribute("ReceiveErrorModel", PointerValue(loss));
        m_losses.push_back(loss);
    }
    for (uint32_t i = 0; !traces.empty() && i < m_clients.GetN(); ++i)
    {
        const auto trace = Deal(traces, i);
        llm::PlayLinkTrace(m_hostLinks.Get(2 * i), trace);
        for (uint32_t end = 0; trace->HasLoss() && end < 2; ++end)
        {
            m_traceLosses.emplace_back(LlmOutageErrorModel::Find(m_hostLinks.Get(2 * i + end)));
        }
    }

    const uint64_t bottleneck = llm::ParseRate(m_bottleneckRate, "BottleneckRate").GetBitRate();
    const llm::LinkSettings trunk{DataRate(std::max(LEAST_TRUNK_RATE, bottleneck)),
                                  Time(0),
                                  llm::LosslessQueue()};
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

} // namespace ns3
