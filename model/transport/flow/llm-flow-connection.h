// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_CONNECTION_H
#define LLM_FLOW_CONNECTION_H

#include "../llm-message.h"
#include "llm-flow-network.h"

#include "ns3/llm-transport.h"

#include <cstdint>
#include <memory>

namespace ns3::llm
{

/// All that the connections from one node to one address by one route have in common.
struct FlowDestination
{
    std::shared_ptr<FlowNetwork> network;
    const FlowRoute* route{nullptr};
    FlowSettings settings;
    uint16_t port{0};
};

/// Starts a handshake. With no destination, the connection fails for want of a route.
Ptr<LlmConnection> ConnectFlow(std::shared_ptr<const FlowDestination> destination);

} // namespace ns3::llm

#endif // LLM_FLOW_CONNECTION_H
