// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINK_CAPTURE_H
#define LLM_LINK_CAPTURE_H

#include "ns3/net-device.h"

#include <string>

namespace ns3::llm
{

/// As PointToPointHelper::EnablePcap, but throws LlmError if a write fails.
void CaptureLink(const std::string& path, Ptr<NetDevice> device);

} // namespace ns3::llm

#endif // LLM_LINK_CAPTURE_H
