// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINK_TRACE_PLAYER_H
#define LLM_LINK_TRACE_PLAYER_H

#include "../llm-link-trace.h"

#include "ns3/net-device.h"

#include <memory>

namespace ns3::llm
{

/// Makes both directions of the device's point-to-point link follow the trace, and enters it in
/// their LinkSchedules. It takes no events: each packet sets the rate and delay that it needs.
/// Between packets the devices show the trace's highest rate, and the channel its least delay.
/// Throws LlmError if the link is of another kind, or has a trace.
void PlayLinkTrace(Ptr<NetDevice> device, const std::shared_ptr<const LinkTrace>& trace);

} // namespace ns3::llm

#endif // LLM_LINK_TRACE_PLAYER_H
