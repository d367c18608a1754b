// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_TRANSPORT_H
#define LLM_TCP_TRANSPORT_H

#include "../llm-transport.h"
#include "llm-tcp-settings.h"

#include "ns3/socket.h"

#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace ns3
{

/// Messages over ns-3's own TCP.
class LlmTcpTransport : public LlmTransport
{
  public:
    static TypeId GetTypeId();

    void Listen(uint16_t port, AcceptCallback accept) override;
    void StopListening() override;
    Ptr<llm::Connection> Connect(const Address& remote) override;

  protected:
    void DoDispose() override;

  private:
    void Configure(Ptr<Socket> socket, bool ipv6);

    std::array<std::optional<llm::TcpOverrides>, 2> m_overrides; //!< For IPv4 and IPv6
    std::vector<Ptr<Socket>> m_listeners;

    /// Shared with half-open sockets, which may outlive the port.
    std::shared_ptr<AcceptCallback> m_accept;
};

} // namespace ns3

#endif // LLM_TCP_TRANSPORT_H
