// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_HTTP2_H
#define LLM_HTTP2_H

#include "llm-http2-session.h"

#include <functional>
#include <vector>

namespace ns3
{

/// A client's HTTP/2 connections to one address. It opens another only when all are full.
class LlmHttp2 : public Object
{
  public:
    static TypeId GetTypeId();

    /// @param connect opens a connection to carry streams
    /// @param keepAlive see Http2Session
    Ptr<LlmConnection> OpenStream(const std::function<Ptr<LlmConnection>()>& connect,
                                  Time keepAlive);

    /// Closes the connections that have no stream.
    void CloseIdle();

  private:
    uint32_t m_requestWindow{0};
    uint32_t m_replyWindow{0};
    uint32_t m_maxStreams{0};
    std::vector<Ptr<llm::Http2Session>> m_sessions;
};

} // namespace ns3

#endif // LLM_HTTP2_H
