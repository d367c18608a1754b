// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_USAGE_H
#define LLM_FLOW_USAGE_H

#include "ns3/net-device.h"
#include "ns3/nstime.h"

namespace ns3::llm
{

/// How long the flow transport has kept the device's wire busy so far, with segments, bulk
/// transfers and tokens. A reply that still streams counts as the link's recent replies did. On a
/// shared medium it is the time of all devices together. Call it before Simulator::Destroy.
Time GetFlowBusyTime(Ptr<NetDevice> device);

} // namespace ns3::llm

#endif // LLM_FLOW_USAGE_H
