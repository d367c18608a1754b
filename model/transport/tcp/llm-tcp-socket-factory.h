// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_SOCKET_FACTORY_H
#define LLM_TCP_SOCKET_FACTORY_H

#include "llm-tcp-settings.h"

#include "ns3/node.h"

namespace ns3::llm
{

/// The type of the node's socket factory for that profile. The one for Linux's is added to the
/// node at the first call, beside ns-3's, which other applications go on using.
TypeId ProvideTcpSocketFactory(TcpProfile profile, Ptr<Node> node);

} // namespace ns3::llm

#endif // LLM_TCP_SOCKET_FACTORY_H
