// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_SETTINGS_H
#define LLM_TCP_SETTINGS_H

#include "ns3/attribute.h"
#include "ns3/nstime.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

// ns-3's TCP defaults, such as 536-byte segments and a 1 s MinRto, would distort every latency. The
// tcp transport replaces them on its own sockets, except those that the script set itself.
namespace ns3::llm
{

/// Socket attributes and their values.
using TcpOverrides = std::vector<std::pair<std::string, Ptr<const AttributeValue>>>;

/// What to set on a new socket.
TcpOverrides GetTcpOverrides(bool ipv6);

/// What a socket then has.
struct TcpSettings
{
    uint32_t segmentSize{0};
    uint32_t initialWindow{0}; //!< In segments
    uint32_t sendBuffer{0};
    uint32_t receiveBuffer{0};
    uint32_t delAckCount{0};
    Time delAckTimeout;
    Time minRto;
};

TcpSettings GetTcpSettings(bool ipv6);

/// The full name and the value, over IPv4, of each attribute that may be replaced.
std::vector<std::pair<std::string, std::string>> DescribeTcpSettings();

} // namespace ns3::llm

#endif // LLM_TCP_SETTINGS_H
