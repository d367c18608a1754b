// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-network.h"

#include "../../common/llm-defaults.h"

#include "ns3/llm-error.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <string>

namespace ns3::llm
{

namespace
{

std::shared_ptr<FlowNetwork> g_flowNetwork;

void
WarnOfOtherTcp()
{
    for (const std::string name : {"ns3::TcpL4Protocol::SocketType",
                                   "ns3::TcpSocket::TcpNoDelay",
                                   "ns3::TcpSocket::InitialSlowStartThreshold",
                                   "ns3::TcpSocketState::EnablePacing",
                                   "ns3::TcpCubic::HyStart"})
    {
        if (const auto attribute = FindDefault(name); attribute && attribute->IsChanged())
        {
            LlmWarn(name +
                    " has no effect on the flow transport; use the tcp transport to study it");
        }
    }
}

} // namespace

std::shared_ptr<FlowNetwork>
FlowNetwork::Get()
{
    if (!g_flowNetwork)
    {
        g_flowNetwork = std::make_shared<FlowNetwork>();
        Simulator::ScheduleDestroy(+[] { std::exchange(g_flowNetwork, nullptr)->Clear(); });
    }
    return g_flowNetwork;
}

FlowNetwork*
FlowNetwork::Find()
{
    return g_flowNetwork.get();
}

void
FlowNetwork::Clear()
{
    for (; !m_segments.empty(); m_segments.pop())
    {
        m_segments.top().pipe->Unref();
    }
    bulk.Clear();
    ports.clear();
}

const FlowSettings&
FlowNetwork::GetSettings(bool ipv6)
{
    auto& settings = ipv6 ? m_ipv6Settings : m_ipv4Settings;
    if (!settings)
    {
        settings = FlowSettings::Read(ipv6);
        WarnOfOtherTcp();
    }
    return *settings;
}

int64_t
FlowNetwork::CatchUp()
{
    const int64_t now = Simulator::Now().GetTimeStep();
    while (!m_segments.empty() && m_segments.top().time <= now)
    {
        FlowSegment segment = m_segments.top();
        m_segments.pop();
        // While it stays ahead of all others, a segment need not go back into the queue.
        const int64_t until = m_segments.empty() ? now : std::min(now, m_segments.top().time - 1);
        bool due = true;
        while (due && segment.path && !segment.lost && segment.hop < segment.path->links.size())
        {
            CrossLink(segment);
            due = segment.time <= until;
        }
        if (due)
        {
            segment.pipe->OnSegment(segment);
            segment.pipe->Unref();
        }
        else
        {
            m_segments.push(segment);
        }
    }
    return now;
}

void
FlowNetwork::CrossLink(FlowSegment& segment)
{
    const FlowPath& path = *segment.path;
    auto& link = *path.links[segment.hop++];
    segment.time = link.Transmit(segment.time, segment.bytes + path.headerBytes);
    segment.lost = link.IsDown(segment.time);
    if (segment.completes && segment.epoch == segment.pipe->GetEpoch())
    {
        segment.completes->earliest =
            segment.lost ? segment.time
                         : path.GetEarliestArrival(segment.time, segment.bytes, segment.hop);
    }
}

void
FlowNetwork::Launch(FlowSegment segment)
{
    if (!segment.path->links.empty())
    {
        CrossLink(segment);
    }
    Post(segment);
}

void
FlowNetwork::Post(FlowSegment segment)
{
    segment.order = m_nextOrder++;
    segment.pipe->Ref();
    m_segments.push(segment);
}

int64_t
FlowNetwork::GetNextMove(int64_t now) const
{
    return m_segments.empty() ? now : m_segments.top().time;
}

void
FlowNetwork::Check(int64_t now, const FlowPath& path)
{
    path.Check(now);
    if (now < m_nextSweep)
    {
        return;
    }
    m_nextSweep = now + MilliSeconds(250).GetTimeStep();
    const auto idle = std::remove_if(m_streamLinks.begin(), m_streamLinks.end(), [&](auto* link) {
        if (!link->HasStreams())
        {
            m_isStreamLink.erase(link);
            return true;
        }
        link->Check(now);
        return false;
    });
    m_streamLinks.erase(idle, m_streamLinks.end());
}

void
FlowNetwork::WatchStreams(const FlowPath& path)
{
    for (auto* link : path.links)
    {
        if (!link->HasStreams() && m_isStreamLink.insert(link).second)
        {
            m_streamLinks.push_back(link);
        }
    }
}

} // namespace ns3::llm
