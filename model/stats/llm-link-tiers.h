// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINK_TIERS_H
#define LLM_LINK_TIERS_H

#include "ns3/net-device.h"

#include <string>
#include <vector>

namespace ns3::llm
{

/// Point-to-point links that do the same job, such as the clients' access links.
struct LinkTier
{
    struct Link
    {
        Ptr<NetDevice> up;   //!< Sends away from the hosts that the tier serves
        Ptr<NetDevice> down; //!< Sends towards them
    };

    std::string name;
    std::vector<Link> links;
};

/// Has the results of the present simulation report on a link. Simulator::Destroy forgets it.
void AddToLinkTier(const char* name, const LinkTier::Link& link);

/// In the order of their first links.
const std::vector<LinkTier>& GetLinkTiers();

} // namespace ns3::llm

#endif // LLM_LINK_TIERS_H
