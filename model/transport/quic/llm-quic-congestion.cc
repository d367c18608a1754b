// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-congestion.h"

#include <algorithm>

namespace ns3::llm
{

QuicCongestion::QuicCongestion(size_t datagramBytes, size_t largestWindow)
    : m_datagramBytes(static_cast<double>(datagramBytes)),
      m_burstBytes(std::min(10 * m_datagramBytes, std::max(14720.0, 2 * m_datagramBytes))),
      m_window(m_datagramBytes, m_burstBytes, static_cast<double>(largestWindow)),
      m_credit(m_burstBytes)
{
}

double
QuicCongestion::GetPacingRate(Time roundTrip) const
{
    return 1.25 * m_window.Get() / Max(roundTrip, TimeStep(1)).GetSeconds();
}

Deadline
QuicCongestion::GetSendTime(Time roundTrip) const
{
    if (static_cast<double>(m_inFlight) >= m_window.Get())
    {
        return std::nullopt;
    }
    const double missing = m_datagramBytes - m_credit;
    return missing > 0 ? m_lastSent + Seconds(missing / GetPacingRate(roundTrip)) : m_lastSent;
}

void
QuicCongestion::OnSent(size_t bytes, Time roundTrip)
{
    const Time now = Simulator::Now();
    const double earned = (now - m_lastSent).GetSeconds() * GetPacingRate(roundTrip);
    m_credit =
        std::max(0.0, std::min(m_burstBytes, m_credit + earned) - static_cast<double>(bytes));
    m_lastSent = now;
    m_inFlight += bytes;
}

bool
QuicCongestion::IsInRecovery(Time sent) const
{
    return m_recoveryStart && sent <= *m_recoveryStart;
}

void
QuicCongestion::OnAcknowledged(size_t bytes, Time sent)
{
    Forget(bytes);
    if (sent <= m_lastBacklog && !IsInRecovery(sent))
    {
        m_window.Grow(static_cast<double>(bytes));
    }
}

void
QuicCongestion::OnLost(size_t bytes, Time sent)
{
    Forget(bytes);
    if (!IsInRecovery(sent))
    {
        m_recoveryStart = Simulator::Now();
        m_window.Halve();
    }
}

void
QuicCongestion::OnPersistentCongestion()
{
    m_window.Collapse();
    m_recoveryStart.reset();
}

void
QuicCongestion::Forget(size_t bytes)
{
    m_inFlight -= bytes;
}

} // namespace ns3::llm
