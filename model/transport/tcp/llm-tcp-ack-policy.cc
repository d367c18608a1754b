// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-ack-policy.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

constexpr uint32_t QUICK_ACKS = 16;
constexpr uint32_t ASSUMED_SEGMENT_BYTES = 536;
constexpr int64_t LONGEST_ACK_DELAY_MS = 200;

} // namespace

TcpAckPolicy::TcpAckPolicy(const TcpSettings& settings)
    : m_leastDelay(settings.delAckTimeout),
      m_segmentsPerAck(std::max(settings.delAckCount, 1U)),
      m_delay(settings.delAckTimeout),
      m_fullSize(std::min(settings.segmentSize, ASSUMED_SEGMENT_BYTES))
{
}

bool
TcpAckPolicy::OnData(Time now, uint32_t bytes, Time timeout)
{
    const Time gap = m_lastData ? now - *m_lastData : Time::Max();
    m_lastData = now;
    if (gap <= m_leastDelay / 2)
    {
        m_delay = (m_delay + m_leastDelay) / 2;
    }
    else if (gap < m_delay)
    {
        m_delay = Min(m_delay / 2 + gap, timeout);
    }
    else if (gap > timeout)
    {
        m_quickAcks = QUICK_ACKS;
    }

    m_fullSize = std::max(m_fullSize, bytes);
    m_owedBytes += bytes;
    m_owedShortSegments += bytes < m_fullSize ? 1 : 0;
    return m_owedBytes > uint64_t{m_segmentsPerAck - 1} * m_fullSize ||
           (m_requestReply ? m_owedShortSegments > 1 : m_owedShortSegments > 0 || m_quickAcks > 0);
}

void
TcpAckPolicy::EnterQuickMode()
{
    m_quickAcks = QUICK_ACKS;
    m_requestReply = false;
    m_delay = m_leastDelay;
}

Time
TcpAckPolicy::GetDelay(Time roundTrip) const
{
    return Min(m_delay, Max(m_leastDelay, Min(roundTrip, MilliSeconds(LONGEST_ACK_DELAY_MS))));
}

void
TcpAckPolicy::OnDelayOver(Time timeout)
{
    m_delay = m_requestReply ? m_leastDelay : Min(m_delay + m_delay, timeout);
    m_requestReply = false;
}

void
TcpAckPolicy::OnSend(Time now, bool hasData)
{
    m_requestReply = m_requestReply || (hasData && m_lastData && now - *m_lastData < m_delay);
    m_quickAcks -= m_owedBytes > 0 && m_quickAcks > 0 ? 1 : 0;
    m_owedBytes = 0;
    m_owedShortSegments = 0;
}

} // namespace ns3::llm
