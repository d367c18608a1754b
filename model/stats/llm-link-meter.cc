// SPDX-License-Identifier: GPL-2.0-only

#include "llm-link-meter.h"

#include "../io/llm-csv-row.h"
#include "../transport/flow/llm-flow-usage.h"
#include "../transport/llm-link-schedule.h"
#include "llm-link-tiers.h"

#include "ns3/llm-error.h"
#include "ns3/node.h"
#include "ns3/point-to-point-net-device.h"
#include "ns3/queue-disc.h"
#include "ns3/queue.h"
#include "ns3/simulator.h"
#include "ns3/traffic-control-layer.h"

#include <algorithm>
#include <cmath>

namespace ns3::llm
{

namespace
{

/// A table with fewer rows is taken for a scenario whose last state is meant to hold.
constexpr std::size_t LEAST_MEASURED_ROWS = 20;

/// What ns-3 and the flow transport have counted for a sending device so far.
struct SenderCounts
{
    explicit SenderCounts(const Ptr<NetDevice>& device)
        : flowTime(GetFlowBusyTime(device).GetTimeStep()),
          drops(StaticCast<PointToPointNetDevice>(device)->GetQueue()->GetTotalDroppedPackets())
    {
        const auto layer = device->GetNode()->GetObject<TrafficControlLayer>();
        if (const auto disc = layer ? layer->GetRootQueueDiscOnDevice(device) : nullptr)
        {
            drops += disc->GetStats().nTotalDroppedPackets;
            marks = disc->GetStats().nTotalMarkedPackets;
        }
    }

    int64_t flowTime;
    uint32_t drops;
    uint32_t marks{0};
};

void
WarnIfTraceEnded(const Ptr<NetDevice>& device, int64_t end)
{
    const auto* schedule = LinkSchedule::Find(device);
    const auto* trace = schedule ? schedule->GetTrace() : nullptr;
    if (trace && trace->GetSteps().size() >= LEAST_MEASURED_ROWS &&
        trace->GetNextChange(end) == LinkTrace::NEVER)
    {
        LlmWarn("the run outlasts a link trace, whose last row then holds; "
                "ns3::LlmTopologyHelper::LinkTracePeriod repeats it");
    }
}

} // namespace

/// Times the packets of one sending device. Their bytes would not do, as the rate may change.
class LinkMeter::Wire : public SimpleRefCount<Wire>
{
  public:
    Wire(const Ptr<NetDevice>& device, std::shared_ptr<const int64_t> end)
        : sender(PeekPointer(device)),
          before(device),
          m_end(std::move(end)),
          m_lastChange(*m_end)
    {
    }

    void OnBegin(Ptr<const Packet> /* packet */)
    {
        Advance(false);
    }

    void OnEnd(Ptr<const Packet> /* packet */)
    {
        Advance(true);
    }

    /// Up to the meter's end.
    int64_t GetBusyTime(bool sending) const
    {
        return *m_end < m_lastChange ? m_busyAtEnd : m_busy + (sending ? *m_end - m_lastChange : 0);
    }

    int64_t GetBusyTime() const
    {
        return GetBusyTime(m_sending);
    }

    NetDevice* const sender;
    const SenderCounts before;

  private:
    void Advance(bool wasSending)
    {
        const int64_t now = Simulator::Now().GetTimeStep();
        m_busyAtEnd = GetBusyTime(wasSending);
        m_busy += wasSending ? now - m_lastChange : 0;
        m_lastChange = now;
        m_sending = !wasSending;
    }

    std::shared_ptr<const int64_t> m_end;
    int64_t m_lastChange;
    int64_t m_busy{0};
    int64_t m_busyAtEnd{0};
    bool m_sending{false};
};

struct LinkMeter::Direction
{
    std::string name;
    std::vector<Ptr<Wire>> wires;
    std::shared_ptr<uint64_t> losses{std::make_shared<uint64_t>(0)};
};

LinkMeter::LinkMeter()
    : m_start(Simulator::Now().GetTimeStep()),
      m_end(std::make_shared<int64_t>(m_start))
{
    const auto type = PointToPointNetDevice::GetTypeId();
    const auto begins = type.LookupTraceSourceByName("PhyTxBegin");
    const auto ends = type.LookupTraceSourceByName("PhyTxEnd");
    const auto losses = type.LookupTraceSourceByName("PhyRxDrop");
    for (const auto& tier : GetLinkTiers())
    {
        for (const bool up : {true, false})
        {
            auto& direction = m_directions.emplace_back();
            direction.name = tier.name + (up ? "_up" : "_down");
            const Callback<void, Ptr<const Packet>> countLoss(
                [count = direction.losses](Ptr<const Packet>) { ++*count; });
            for (const auto& link : tier.links)
            {
                const auto wire = Create<Wire>(up ? link.up : link.down, m_end);
                begins->ConnectWithoutContext(wire->sender, MakeCallback(&Wire::OnBegin, wire));
                ends->ConnectWithoutContext(wire->sender, MakeCallback(&Wire::OnEnd, wire));
                losses->ConnectWithoutContext(PeekPointer(up ? link.down : link.up), countLoss);
                direction.wires.push_back(wire);
            }
        }
    }
}

LinkMeter::~LinkMeter() = default;

void
LinkMeter::Extend()
{
    *m_end = Simulator::Now().GetTimeStep();
}

std::vector<TierUsage>
LinkMeter::Finish() const
{
    const double span = *m_end > m_start ? static_cast<double>(*m_end - m_start) : NAN;
    std::vector<TierUsage> tiers;
    for (const auto& direction : m_directions)
    {
        TierUsage usage{direction.name, direction.wires.size()};
        double sum = 0;
        double most = 0;
        for (const auto& wire : direction.wires)
        {
            const SenderCounts counts(wire->sender);
            // Flows do not wait for packets, nor tokens for each other, so they can exceed the
            // span.
            const double busy =
                std::clamp<double>(wire->GetBusyTime() + counts.flowTime - wire->before.flowTime,
                                   0,
                                   *m_end - m_start);
            sum += busy;
            most = std::max(most, busy);
            usage.drops += counts.drops - wire->before.drops;
            usage.marks += counts.marks - wire->before.marks;
            WarnIfTraceEnded(wire->sender, *m_end);
        }
        usage.busyShare = sum / usage.links / span;
        usage.maxBusyShare = most / span;
        usage.losses = *direction.losses;
        tiers.push_back(usage);
    }
    return tiers;
}

void
AddLinksTo(LlmSummary& summary, const std::vector<TierUsage>& tiers)
{
    for (const auto& tier : tiers)
    {
        const auto prefix = "link." + tier.name + ".";
        summary.Set(prefix + "busy_share", tier.busyShare);
        summary.Set(prefix + "max_busy_share", tier.maxBusyShare);
        summary.Set(prefix + "drops", tier.drops);
        summary.Set(prefix + "marks", tier.marks);
        summary.Set(prefix + "losses", tier.losses);
    }
}

void
WriteLinks(OutputFile& file, const std::vector<TierUsage>& tiers)
{
    for (const auto& tier : tiers)
    {
        CsvRow row(file);
        row.Word(tier.name).Integer(tier.links);
        for (const double share : {tier.busyShare, tier.maxBusyShare})
        {
            std::isnan(share) ? row.Empty() : row.Word(FormatNumber(share));
        }
        row.Integer(tier.drops).Integer(tier.marks).Integer(tier.losses).End();
    }
}

} // namespace ns3::llm
