// SPDX-License-Identifier: GPL-2.0-only

#include "llm-router-core.h"

#include "ns3/llm-error.h"
#include "ns3/log.h"
#include "ns3/simulator.h"

#include <algorithm>

namespace ns3::llm
{

NS_LOG_COMPONENT_DEFINE("LlmRouter");

Backend::Backend(RouterCore& core, const Address& address)
    : m_core(core),
      m_address(address)
{
}

ConnectionPool&
Backend::GetPool(TypeId transport)
{
    if (!m_lastPool.second || m_lastPool.first != transport)
    {
        const auto& router = m_core.m_router;
        const ConnectionPool::Settings settings{router.m_keepAlive, router.m_connectTimeout, 0};
        m_lastPool = {transport, &m_core.m_endpoint.GetPool(transport, m_address, settings)};
    }
    return *m_lastPool.second;
}

void
Backend::MarkDown()
{
    NS_LOG_INFO("takes " << DescribeAddress(m_address) << " to be down");
    m_up = false;
    m_subscribed = false;
    m_otherRequests = 0;
    m_nextProbe = Simulator::Now() + m_core.m_router.m_retryInterval;
    HangUp();
    if (m_lastPool.second)
    {
        m_lastPool.second->CloseIdle();
    }
}

void
Backend::Subscribe(TypeId transport)
{
    if (Simulator::Now() >= m_nextProbe)
    {
        m_subscribed = true;
        Dial(GetPool(transport),
             {SubscribeMessage{m_core.m_router.m_reportInterval, m_core.m_number}, 0});
    }
}

void
Backend::OnReply(Message& message)
{
    if (const auto* load = std::get_if<LoadMessage>(&message.body))
    {
        m_up = true;
        m_otherRequests = load->requests - std::min(load->requests, load->ownRequests);
    }
    else
    {
        MarkDown();
    }
}

void
Backend::OnLost(const std::string& /* reason */)
{
    MarkDown();
}

RouterCore::RouterCore(LlmRouter& router)
    : m_router(router),
      m_number(GetApplicationNumber(router)),
      m_firstTokenFromPrefill(router.m_firstTokenFrom == "prefill"),
      m_endpoint(router.GetNode())
{
    for (const auto& address : router.m_servers)
    {
        m_servers.emplace_back(*this, address);
    }
    for (const auto& address : router.m_prefillServers)
    {
        m_prefillServers.emplace_back(*this, address);
    }
}

void
RouterCore::Start()
{
    if (std::exchange(m_up, true))
    {
        return;
    }
    m_endpoint.Listen(m_router.m_transports,
                      m_router.m_port,
                      [this](Ptr<LlmConnection> connection, TypeId transport) {
                          const auto session = Create<RouterSession>(*this, connection, transport);
                          session->position = m_sessions.insert(m_sessions.end(), session);
                      });
}

void
RouterCore::Stop()
{
    m_up = false;
    m_endpoint.StopListening();
    while (!m_sessions.empty())
    {
        m_sessions.front()->Close();
    }
    for (auto* group : {&m_servers, &m_prefillServers})
    {
        for (auto& backend : *group)
        {
            backend.MarkDown();
        }
    }
    m_endpoint.CloseIdle();
}

void
RouterCore::Sign(RequestMessage& message) const
{
    message.router = m_number;
    message.firstTokenFromPrefill = m_firstTokenFromPrefill && IsDisaggregated();
}

TypeId
RouterCore::GetBackendTransport(TypeId incoming) const
{
    return ChooseOnwardTransport(m_router.m_backendTransport, incoming);
}

Backend*
RouterCore::Choose(const RequestMessage& message,
                   TypeId transport,
                   const std::vector<const Backend*>& tried)
{
    auto& group = message.stage == RequestMessage::Stage::PREFILL ? m_prefillServers : m_servers;
    auto& routing = message.stage == RequestMessage::Stage::DECODE ? *m_router.m_decodeRouting
                                                                   : *m_router.m_routing;
    m_candidates.clear();
    // One that seems dead is better than none.
    for (const bool up : {true, false})
    {
        uint32_t position = 0;
        for (auto& backend : group)
        {
            backend.Probe(transport);
            if (backend.IsUp() == up &&
                (tried.empty() || std::find(tried.begin(), tried.end(), &backend) == tried.end()))
            {
                m_candidates.push_back({position, backend.GetRequests()});
            }
            ++position;
        }
        if (!m_candidates.empty())
        {
            const auto choice = routing.Choose(*message.request, m_candidates);
            if (choice >= m_candidates.size())
            {
                throw LlmError(routing.GetInstanceTypeId().GetName() +
                               "::Choose must return an index into the candidates");
            }
            return &group[m_candidates[choice].server];
        }
    }
    return nullptr;
}

void
RouterCore::TraceRouted(const LlmRequest& request, const Backend& backend) const
{
    NS_LOG_INFO("routes request " << request.uid << " to " << DescribeAddress(backend.GetAddress())
                                  << ", which has " << backend.GetRequests() << " open");
    m_router.m_routedTrace(request, backend.GetAddress());
}

void
RouterCore::Forget(RouterSession& session)
{
    m_sessions.erase(session.position);
}

} // namespace ns3::llm
