// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-bulk.h"

#include "ns3/llm-error.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

namespace ns3::llm
{

namespace
{

constexpr double MOST_BRIEF_BYTES = 32 << 20;

} // namespace

void
BulkTransfers::Start(const void* owner,
                     const FlowPath& path,
                     uint32_t segmentBytes,
                     double segments,
                     double loneDuration,
                     int64_t until,
                     std::function<void(double)> done)
{
    Progress();
    m_transfers.push_back({owner,
                           &path,
                           segmentBytes + path.headerBytes,
                           segments * segmentBytes <= MOST_BRIEF_BYTES,
                           segments,
                           segments / std::max(loneDuration, 1.0),
                           0,
                           until,
                           std::move(done)});
    Share();
}

void
BulkTransfers::Abort(const void* owner)
{
    const auto transfer = std::find_if(m_transfers.begin(), m_transfers.end(), [&](const auto& t) {
        return t.owner == owner;
    });
    if (transfer != m_transfers.end())
    {
        Remove(transfer);
    }
}

void
BulkTransfers::Clear()
{
    m_transfers.clear();
}

void
BulkTransfers::Finish(std::list<Transfer>::iterator transfer)
{
    transfer->done(0);
    Remove(transfer);
}

void
BulkTransfers::Interrupt(std::list<Transfer>::iterator transfer)
{
    Progress();
    const auto done = std::move(transfer->done);
    const double remaining = transfer->remaining;
    Remove(transfer);
    done(remaining);
}

void
BulkTransfers::Remove(std::list<Transfer>::iterator transfer)
{
    Progress();
    for (auto* link : transfer->path->links)
    {
        link->SetBulkLoad(m_updated, 0, 0);
    }
    m_transfers.erase(transfer);
    Share();
}

void
BulkTransfers::Progress()
{
    const int64_t now = Simulator::Now().GetTimeStep();
    const auto elapsed = static_cast<double>(now - std::exchange(m_updated, now));
    for (auto& transfer : m_transfers)
    {
        transfer.remaining = std::max(transfer.remaining - transfer.rate * elapsed, 0.0);
    }
}

void
BulkTransfers::WarnOfUnevenShares(const FlowLink* link, uint32_t transfers, double load) const
{
    const auto isBriefHere = [&](const Transfer& transfer) {
        const auto& links = transfer.path->links;
        return transfer.brief && std::find(links.begin(), links.end(), link) != links.end();
    };
    if (transfers > 1 && load > link->GetBulkCapacity() * (1 - 1e-6) &&
        std::any_of(m_transfers.begin(), m_transfers.end(), isBriefHere))
    {
        static const std::string warning =
            "transfers of 1 to 32 MiB overlap on a link; the flow transport shares it more evenly "
            "than TCP, so the tail of their times may be off; use the tcp transport if it matters";
        LlmWarn(warning);
    }
}

void
BulkTransfers::Share()
{
    struct Use
    {
        uint32_t transfers{0};
        double load{0};   //!< Of the transfers whose rate is settled
        double demand{0}; //!< Load of the others at a rate of 1
    };

    std::unordered_map<FlowLink*, Use> uses;
    std::vector<Transfer*> unsettled;
    for (auto& transfer : m_transfers)
    {
        unsettled.push_back(&transfer);
        for (auto* link : transfer.path->links)
        {
            auto& use = uses[link];
            ++use.transfers;
            use.demand += link->GetBusyTime(transfer.packetBytes);
        }
    }

    // Raise all rates together, and settle those that meet their cap or a full link first.
    while (!unsettled.empty())
    {
        double level = HUGE_VAL;
        for (auto* transfer : unsettled)
        {
            transfer->rate = transfer->mostRate;
            for (auto* link : transfer->path->links)
            {
                const auto& use = uses[link];
                transfer->rate =
                    std::min(transfer->rate, (link->GetBulkCapacity() - use.load) / use.demand);
            }
            level = std::min(level, transfer->rate);
        }
        const auto settled =
            std::stable_partition(unsettled.begin(), unsettled.end(), [&](auto* t) {
                return t->rate > level * (1 + 1e-9);
            });
        std::for_each(settled, unsettled.end(), [&](const Transfer* transfer) {
            for (auto* link : transfer->path->links)
            {
                const double busy = link->GetBusyTime(transfer->packetBytes);
                auto& use = uses[link];
                use.load += transfer->rate * busy;
                use.demand -= busy;
            }
        });
        unsettled.erase(settled, unsettled.end());
    }
    for (const auto& [link, use] : uses)
    {
        link->SetBulkLoad(m_updated, use.transfers, use.load);
        WarnOfUnevenShares(link, use.transfers, use.load);
    }

    Simulator::Remove(m_finish);
    const auto first =
        std::min_element(m_transfers.begin(), m_transfers.end(), [](const auto& a, const auto& b) {
            return a.remaining / a.rate < b.remaining / b.rate;
        });
    if (first == m_transfers.end())
    {
        return;
    }
    const auto stops =
        std::min_element(m_transfers.begin(), m_transfers.end(), [](const auto& a, const auto& b) {
            return a.until < b.until;
        });
    const double left =
        std::min(first->remaining / first->rate, static_cast<double>(FlowPath::NEVER) / 4);
    if (static_cast<double>(stops->until - m_updated) < left)
    {
        m_finish = Simulator::Schedule(TimeStep(stops->until - m_updated),
                                       &BulkTransfers::Interrupt,
                                       this,
                                       stops);
        return;
    }
    m_finish =
        Simulator::Schedule(TimeStep(std::llround(left)), &BulkTransfers::Finish, this, first);
}

} // namespace ns3::llm
