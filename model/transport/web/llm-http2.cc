// SPDX-License-Identifier: GPL-2.0-only

#include "llm-http2.h"

#include "ns3/uinteger.h"

#include <algorithm>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmHttp2);

TypeId
LlmHttp2::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmHttp2")
            .SetParent<Object>()
            .SetGroupName("LlmServing")
            .AddConstructor<LlmHttp2>()
            .AddAttribute("RequestWindow",
                          "The server's flow-control window in bytes, for each stream and for the "
                          "connection. The default is the protocol's.",
                          UintegerValue(65535),
                          MakeUintegerAccessor(&LlmHttp2::m_requestWindow),
                          MakeUintegerChecker<uint32_t>(1, INT32_MAX))
            .AddAttribute("ReplyWindow",
                          "The same for the client, which usually raises it.",
                          UintegerValue(1 << 24),
                          MakeUintegerAccessor(&LlmHttp2::m_replyWindow),
                          MakeUintegerChecker<uint32_t>(1, INT32_MAX))
            .AddAttribute("MaxStreams",
                          "The most requests on one connection. Further ones open another.",
                          UintegerValue(100),
                          MakeUintegerAccessor(&LlmHttp2::m_maxStreams),
                          MakeUintegerChecker<uint32_t>(1));
    return tid;
}

Ptr<LlmConnection>
LlmHttp2::OpenStream(const std::function<Ptr<LlmConnection>()>& connect, Time keepAlive)
{
    m_sessions.erase(std::remove_if(m_sessions.begin(),
                                    m_sessions.end(),
                                    [](const auto& session) { return session->IsClosed(); }),
                     m_sessions.end());
    for (const auto& session : m_sessions)
    {
        if (session->GetStreamCount() < m_maxStreams)
        {
            return session->OpenStream();
        }
    }
    const llm::Http2SettingsMessage settings{m_requestWindow, m_replyWindow};
    return m_sessions.emplace_back(Create<llm::Http2Session>(connect(), settings, keepAlive))
        ->OpenStream();
}

void
LlmHttp2::CloseIdle()
{
    for (const auto& session : m_sessions)
    {
        if (session->GetStreamCount() == 0)
        {
            session->Close();
        }
    }
}

} // namespace ns3
