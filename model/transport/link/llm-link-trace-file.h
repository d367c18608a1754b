// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINK_TRACE_FILE_H
#define LLM_LINK_TRACE_FILE_H

#include "../llm-link-trace.h"

#include "ns3/nstime.h"

#include <memory>
#include <string>

namespace ns3::llm
{

/// Reads a CSV table of time_s, rate_mbps and perhaps delay_ms and loss, or Mahimahi's list of
/// milliseconds. Throws an LlmError that names the file and line.
/// @param period after which a table repeats; with 0 its last row holds
/// @param delayElsewhere the part of a table's delays that lies on other links
std::shared_ptr<const LinkTrace> ReadLinkTrace(const std::string& path,
                                               Time period,
                                               Time delayElsewhere = Time(0));

} // namespace ns3::llm

#endif // LLM_LINK_TRACE_FILE_H
