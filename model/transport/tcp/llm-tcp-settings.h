// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_SETTINGS_H
#define LLM_TCP_SETTINGS_H

#include "ns3/attribute.h"
#include "ns3/nstime.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

// The one description of TCP that the tcp and flow transports share.
//
// ns-3's TCP defaults, such as 536-byte segments and a 1 s MinRto, would distort every latency. The
// tcp transport replaces them on its own sockets, except those that the script set itself.
//
// The rules of the linux profile that hold without loss are objects that know no socket:
//   TcpRoundTrip   the smoothed round trip and the timeout
//   TcpWindowUse   growth only while the window limits, and shrinking when idle or unused
//   TcpCubicLaw    slow start, HyStart and CUBIC
//   TcpAckPolicy   quick, delayed and request-reply acknowledgements
// Their windows count packets, however short, where ns-3's count bytes.
namespace ns3::llm
{

inline constexpr uint32_t ETHERNET_MTU = 1500;

/// Whose TCP to follow: the default of ns3::LlmTcpTransport::Profile.
enum class TcpProfile : uint8_t
{
    LINUX,
    NS3,
};

/// Socket attributes and their values.
using TcpOverrides = std::vector<std::pair<std::string, Ptr<const AttributeValue>>>;

/// What to set on a new socket.
TcpOverrides GetTcpOverrides(bool ipv6);

/// What a socket then has.
struct TcpSettings
{
    /// The segment size of a connection, in both directions. Each end of a Linux connection offers
    /// the size that fits the device through which it reaches the other, and the smaller holds.
    /// @param mtu the smaller of those two devices' MTUs
    uint32_t GetSegmentSize(uint32_t mtu) const;

    /// When a Linux timer fires: at a tick of the kernel, unless the script asks for shorter waits.
    Time GetTimerExpiry(Time now, Time delay) const;

    TcpProfile profile{TcpProfile::LINUX};
    uint32_t segmentSize{0};   //!< At an MTU of 1500
    bool followsMtu{false};    //!< Not under ns3, nor if the script chose the size
    uint32_t initialWindow{0}; //!< In segments

    /// Linux grows both buffers ahead of the congestion window, so only their limits ever hold a
    /// sender back. These are the limits.
    uint32_t sendBuffer{0};
    uint32_t receiveBuffer{0};

    uint32_t delAckCount{0};
    Time delAckTimeout;
    Time minRto;
    Time rtoMargin; //!< The least by which the timeout exceeds the smoothed round trip

    /// So many SYNs are repeated without doubling the wait, besides those of ConnCount.
    uint32_t linearSynTimeouts{0};
};

/// Throws LlmError for an unknown profile. Warns of settings that mislead.
TcpSettings GetTcpSettings(bool ipv6);

/// The full name and the value, over IPv4, of the profile and each attribute that may be replaced.
std::vector<std::pair<std::string, std::string>> DescribeTcpSettings();

} // namespace ns3::llm

#endif // LLM_TCP_SETTINGS_H
