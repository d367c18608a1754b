// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SOCKETS_H
#define LLM_SOCKETS_H

#include "ns3/node.h"
#include "ns3/socket.h"

#include <cstdint>

// How transports get sockets and ports.
namespace ns3::llm
{

/// Throws the LlmError for a port on which somebody listens already.
[[noreturn]] void RefuseTakenPort(uint16_t port, const Node& node);

/// A socket of the node, from a TcpSocketFactory or UdpSocketFactory, for that address.
/// Throws LlmError if the address is not an IP socket address, or the node lacks a protocol.
Ptr<Socket> CreateSocketFor(const Address& remote, Ptr<Node> node, TypeId factory);

/// A socket bound to the port on all IPv4 or all IPv6 addresses; null if the node lacks a protocol.
/// Throws LlmError if the port is taken.
Ptr<Socket> BindPort(uint16_t port, bool ipv6, Ptr<Node> node, TypeId factory);

} // namespace ns3::llm

#endif // LLM_SOCKETS_H
