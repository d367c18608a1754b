// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_DIRECT_TRANSPORT_H
#define LLM_DIRECT_TRANSPORT_H

#include "../llm-message.h"

#include "ns3/llm-transport.h"

#include <optional>

namespace ns3
{

/// No network: a message reaches its peer at once, from inside Send.
class LlmDirectTransport : public LlmTransport
{
  public:
    static TypeId GetTypeId();

    static Address MakeAddress(Ptr<Node> node, uint16_t port);
    static bool IsDirect(const Address& address);

    void Listen(uint16_t port, AcceptCallback accept) override;
    void StopListening() override;
    Ptr<LlmConnection> Connect(const Address& remote) override;

    bool IsSelfContained() const override
    {
        return true;
    }

  protected:
    void DoDispose() override;

  private:
    std::optional<Address> m_local;
};

} // namespace ns3

#endif // LLM_DIRECT_TRANSPORT_H
