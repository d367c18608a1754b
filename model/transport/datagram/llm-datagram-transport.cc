// SPDX-License-Identifier: GPL-2.0-only

#include "llm-datagram-transport.h"

#include "../llm-sockets.h"

#include <utility>

namespace ns3::llm
{

DatagramTransport::DatagramTransport(const DatagramFormat& format)
    : m_format(format)
{
}

void
DatagramTransport::Listen(uint16_t port, AcceptCallback accept)
{
    for (const bool ipv6 : {false, true})
    {
        const auto bound = DatagramPort::Bind(m_node, port, ipv6);
        if (!bound)
        {
            continue;
        }
        const auto acceptor = [this, weak = std::weak_ptr(bound)](const DatagramPort::Key& key,
                                                                  const Packet& packet) {
            Accept(weak.lock(), key, packet);
        };
        if (m_listening.count(bound) == 0 && !bound->Listen(m_format, acceptor))
        {
            RefuseTakenPort(port, *m_node);
        }
        m_listening[bound] = accept;
    }
}

void
DatagramTransport::StopListening()
{
    for (const auto& [port, accept] : std::exchange(m_listening, {}))
    {
        port->StopListening(m_format);
    }
}

LlmTransport::AcceptCallback
DatagramTransport::GetAcceptCallback(const std::shared_ptr<DatagramPort>& port) const
{
    const auto found = m_listening.find(port);
    return found == m_listening.end() ? nullptr : found->second;
}

void
DatagramTransport::DoDispose()
{
    StopListening();
    LlmTransport::DoDispose();
}

} // namespace ns3::llm
