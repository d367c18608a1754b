// SPDX-License-Identifier: GPL-2.0-only

#include "llm-server.h"

#include "../../transport/direct/llm-direct-transport.h"
#include "llm-server-core.h"

#include "ns3/pointer.h"
#include "ns3/string.h"
#include "ns3/trace-source-accessor.h"
#include "ns3/uinteger.h"

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmServer);

TypeId
LlmServer::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmServer")
            .SetParent<Application>()
            .SetGroupName("LlmServing")
            .AddConstructor<LlmServer>()
            .AddAttribute("Port",
                          "The port, on each transport that names no other.",
                          UintegerValue(8000),
                          MakeUintegerAccessor(&LlmServer::m_port),
                          MakeUintegerChecker<uint16_t>(1))
            .AddAttribute(
                "Transports",
                "Those on which it listens. One may have a port of its own, as in tcp,udp:8001.",
                StringValue(llm::Endpoint::DEFAULT_TRANSPORTS),
                MakeStringAccessor(&LlmServer::m_transports),
                MakeStringChecker())
            .AddAttribute("ServerId",
                          "The server's number in results. LlmServerHelper sets it.",
                          UintegerValue(0),
                          MakeUintegerAccessor(&LlmServer::m_serverId),
                          MakeUintegerChecker<uint32_t>())
            .AddAttribute("Engine",
                          "The engine. If null, one is made from the defaults.",
                          PointerValue(),
                          MakePointerAccessor(&LlmServer::m_engine),
                          MakePointerChecker<LlmEngine>())
            .AddAttribute(
                "TokenBytes",
                "The size of a chunk with one token, and of the message that closes a reply.",
                UintegerValue(267),
                MakeUintegerAccessor(&LlmServer::m_tokenBytes),
                MakeUintegerChecker<uint32_t>(1))
            .AddAttribute("TextBytes",
                          "The size of each further token in a chunk.",
                          UintegerValue(4),
                          MakeUintegerAccessor(&LlmServer::m_textBytes),
                          MakeUintegerChecker<uint32_t>())
            .AddAttribute("ReplyBytes",
                          "Added to the first message of a reply: the headers and the role event.",
                          UintegerValue(500),
                          MakeUintegerAccessor(&LlmServer::m_replyBytes),
                          MakeUintegerChecker<uint32_t>())
            .AddAttribute(
                "StreamInterval",
                "Tokens in a streamed chunk. The first token and the last ones go at once.",
                UintegerValue(1),
                MakeUintegerAccessor(&LlmServer::m_streamInterval),
                MakeUintegerChecker<uint32_t>(1))
            .AddAttribute(
                "KvTransport",
                "The transport on which KV caches are fetched. If empty, that of the request.",
                StringValue(""),
                MakeStringAccessor(&LlmServer::m_kvTransport),
                MakeStringChecker())
            .AddAttribute("KvBytesPerToken",
                          "The size of a token's KV cache in a transfer. 0 takes the cost model's.",
                          UintegerValue(0),
                          MakeUintegerAccessor(&LlmServer::m_kvBytesPerToken),
                          MakeUintegerChecker<uint64_t>(0, UINT32_MAX))
            .AddAttribute(
                "KvHoldTimeout",
                "How long a prefill server keeps a KV cache that nobody fetches. 0 is for ever.",
                TimeValue(Seconds(120)),
                MakeTimeAccessor(&LlmServer::m_kvHoldTimeout),
                MakeTimeChecker(Time(0)))
            .AddAttribute("KvKeepAlive",
                          "How long an idle connection to a prefill server is kept.",
                          TimeValue(Seconds(60)),
                          MakeTimeAccessor(&LlmServer::m_kvKeepAlive),
                          MakeTimeChecker(Time(1)))
            .AddTraceSource(
                "Outcome",
                "A request has ended here. A disaggregated one ends at each of its two servers.",
                MakeTraceSourceAccessor(&LlmServer::m_outcomeTrace),
                "ns3::LlmServerOutcome::TracedCallback");
    return tid;
}

LlmServer::LlmServer() = default;

LlmServer::~LlmServer() = default;

Ptr<LlmEngine>
LlmServer::GetEngine() const
{
    if (!m_engine)
    {
        m_engine = CreateObject<LlmEngine>();
    }
    return m_engine;
}

uint32_t
LlmServer::GetServerId() const
{
    return m_serverId;
}

Address
LlmServer::GetAddress() const
{
    return llm::Endpoint::FindAddress(GetNode(), m_port);
}

Address
LlmServer::GetDirectAddress() const
{
    return LlmDirectTransport::MakeAddress(GetNode(), m_port);
}

void
LlmServer::Shutdown()
{
    GetCore().Stop();
}

void
LlmServer::Restart()
{
    GetCore().Start();
}

void
LlmServer::ReportUnfinished()
{
    GetEngine()->ReportUnfinished();
}

void
LlmServer::DoInitialize()
{
    GetEngine()->Initialize();
    // A request of the same instant must not depend on the order of the start events.
    if (m_startTime.IsZero())
    {
        GetCore().Start();
    }
    Application::DoInitialize();
}

void
LlmServer::DoDispose()
{
    m_core.reset();
    if (m_engine)
    {
        m_engine->Dispose();
        m_engine = nullptr;
    }
    Application::DoDispose();
}

void
LlmServer::StartApplication()
{
    if (!m_startTime.IsZero())
    {
        Restart();
    }
}

void
LlmServer::StopApplication()
{
    Shutdown();
}

llm::ServerCore&
LlmServer::GetCore()
{
    if (!m_core)
    {
        m_core = std::make_unique<llm::ServerCore>(*this);
    }
    return *m_core;
}

} // namespace ns3
