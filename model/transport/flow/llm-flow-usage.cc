// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-usage.h"

#include "llm-flow-network.h"

namespace ns3::llm
{

Time
GetFlowBusyTime(Ptr<NetDevice> device)
{
    auto* network = FlowNetwork::Find();
    const auto* link = network ? network->routes.FindLink(device) : nullptr;
    return link ? TimeStep(link->GetTotalBusyTime(network->CatchUp())) : Time(0);
}

} // namespace ns3::llm
