// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TLS_H
#define LLM_TLS_H

#include "ns3/llm-transport.h"

#include <cstdint>

namespace ns3
{

/// What TLS 1.3 (RFC 8446) costs on the network: a round trip with the certificate in it, and bytes
/// for each record. Nothing is encrypted.
///
/// 1. Once the connection below is open, the client sends its hello.
/// 2. The server answers with its flight: hello, certificates, signature and Finished.
/// 3. The client sends its Finished, and its first request right behind it.
class LlmTls : public Object
{
  public:
    static TypeId GetTypeId();

    /// The client's end, over a connection that may still be opening.
    Ptr<LlmConnection> Connect(Ptr<LlmConnection> below) const;

    /// The server's end, over a connection on which the client's hello has just come.
    Ptr<LlmConnection> Accept(Ptr<LlmConnection> below) const;

  private:
    uint32_t m_helloBytes{0};
    uint32_t m_serverFlightBytes{0};
};

} // namespace ns3

#endif // LLM_TLS_H
