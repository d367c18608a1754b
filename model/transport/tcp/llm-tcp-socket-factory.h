// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_SOCKET_FACTORY_H
#define LLM_TCP_SOCKET_FACTORY_H

#include "ns3/node.h"

namespace ns3::llm
{

/// The type of the factory of LinuxTcpSockets, on a node that has TCP. The first call adds it to
/// the node, beside ns-3's factory, which other applications go on using.
TypeId ProvideLinuxTcpSocketFactory(Ptr<Node> node);

} // namespace ns3::llm

#endif // LLM_TCP_SOCKET_FACTORY_H
