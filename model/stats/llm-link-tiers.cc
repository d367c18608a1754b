// SPDX-License-Identifier: GPL-2.0-only

#include "llm-link-tiers.h"

#include "ns3/simulator.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

/// Never destroyed, as devices must not outlive ns-3's own globals.
std::vector<LinkTier>&
GetTierList()
{
    static auto* tiers = new std::vector<LinkTier>;
    return *tiers;
}

} // namespace

void
AddToLinkTier(const char* name, const LinkTier::Link& link)
{
    auto& tiers = GetTierList();
    if (tiers.empty())
    {
        Simulator::ScheduleDestroy(+[] { GetTierList().clear(); });
    }
    const auto known = std::find_if(tiers.begin(), tiers.end(), [&](const LinkTier& tier) {
        return tier.name == name;
    });
    (known != tiers.end() ? *known : tiers.emplace_back(LinkTier{name, {}})).links.push_back(link);
}

const std::vector<LinkTier>&
GetLinkTiers()
{
    return GetTierList();
}

} // namespace ns3::llm
