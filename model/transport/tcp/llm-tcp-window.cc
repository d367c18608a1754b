// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-window.h"

#include <algorithm>

namespace ns3::llm
{

TcpWindow
RestartAfterIdle(TcpWindow window, uint32_t initial, Time idle, Time timeout)
{
    if (idle <= timeout)
    {
        return window;
    }
    window.threshold = window.GetRemembered();
    for (; idle > timeout && window.size > initial; idle -= timeout)
    {
        window.size = std::max(window.size / 2, initial);
    }
    return window;
}

void
TcpWindowUse::OnSend(bool blocked, uint32_t packets, uint64_t acked, uint64_t sent)
{
    if (acked >= m_roundEnd || blocked || (!m_blocked && packets > m_mostPackets))
    {
        m_blocked = blocked;
        m_mostPackets = packets;
        m_roundEnd = sent;
    }
    m_used = std::max(m_used, packets);
}

bool
TcpWindowUse::MayGrow(const TcpWindow& window) const
{
    return m_blocked || (window.IsInSlowStart() && window.size < 2 * m_mostPackets);
}

TcpWindow
TcpWindowUse::Decay(TcpWindow window, uint32_t initial, Time now, Time timeout)
{
    if (MayGrow(window))
    {
        Reset(now);
    }
    else if (now - m_validated >= timeout)
    {
        if (const uint32_t used = std::max(m_used, initial); used < window.size)
        {
            window = {(window.size + used) / 2, window.GetRemembered()};
        }
        Reset(now);
    }
    return window;
}

void
TcpWindowUse::Reset(Time now)
{
    m_used = 0;
    m_validated = now;
}

} // namespace ns3::llm
