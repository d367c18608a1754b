// SPDX-License-Identifier: GPL-2.0-only

#include "llm-load-reporter.h"

#include "llm-server-session.h"

#include "ns3/simulator.h"

namespace ns3::llm
{

LoadReporter::~LoadReporter()
{
    for (const auto& subscriber : m_subscribers)
    {
        Disarm(subscriber.timer);
    }
}

void
LoadReporter::Subscribe(ServerSession& session, const SubscribeMessage& subscription)
{
    Unsubscribe(session);
    Plan(m_subscribers.emplace_back(Subscriber{&session, subscription, Simulator::Now(), {}}));
}

void
LoadReporter::Unsubscribe(const ServerSession& session)
{
    m_subscribers.remove_if([&](const Subscriber& subscriber) {
        if (subscriber.session == &session)
        {
            Disarm(subscriber.timer);
        }
        return subscriber.session == &session;
    });
}

void
LoadReporter::Count(uint32_t router, int32_t change)
{
    m_requests += change;
    m_byRouter[router] += change;
    for (auto& subscriber : m_subscribers)
    {
        if (subscriber.subscription.router != router)
        {
            Plan(subscriber);
        }
    }
}

void
LoadReporter::Plan(Subscriber& subscriber)
{
    if (subscriber.timer.IsExpired())
    {
        subscriber.timer = Simulator::Schedule(Max(subscriber.earliest - Simulator::Now(), Time(0)),
                                               &LoadReporter::Report,
                                               this,
                                               &subscriber);
    }
}

void
LoadReporter::Report(Subscriber* subscriber)
{
    subscriber->earliest = Simulator::Now() + subscriber->subscription.interval;
    subscriber->session->Send(
        {LoadMessage{m_requests, m_byRouter[subscriber->subscription.router]}, 0});
}

} // namespace ns3::llm
