// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_DATAGRAM_TRANSPORT_H
#define LLM_DATAGRAM_TRANSPORT_H

#include "llm-datagram-port.h"

#include "ns3/llm-transport.h"

#include <map>
#include <memory>

namespace ns3::llm
{

/// The listening side of a transport over UDP.
class DatagramTransport : public LlmTransport
{
  public:
    void Listen(uint16_t port, AcceptCallback accept) override;
    void StopListening() override;

  protected:
    explicit DatagramTransport(const DatagramFormat& format);

    /// Makes the connection whose first datagram this is.
    virtual void Accept(const std::shared_ptr<DatagramPort>& port,
                        const DatagramPort::Key& key,
                        const Packet& packet) = 0;

    /// Empty unless it listens on that port.
    AcceptCallback GetAcceptCallback(const std::shared_ptr<DatagramPort>& port) const;

    void DoDispose() override;

  private:
    const DatagramFormat& m_format;
    std::map<std::shared_ptr<DatagramPort>, AcceptCallback> m_listening;
};

} // namespace ns3::llm

#endif // LLM_DATAGRAM_TRANSPORT_H
