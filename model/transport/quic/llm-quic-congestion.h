// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_QUIC_CONGESTION_H
#define LLM_QUIC_CONGESTION_H

#include "../datagram/llm-deadline-timer.h"
#include "../datagram/llm-new-reno-window.h"

#include <cstddef>

namespace ns3::llm
{

/// NewReno and pacing, in bytes (RFC 9002, section 7).
class QuicCongestion
{
  public:
    QuicCongestion(size_t datagramBytes, size_t largestWindow);

    /// When the pacer lets the next datagram go; never while the window is full.
    Deadline GetSendTime(Time roundTrip) const;

    /// Data waits for the window or the pacer. Only packets that were in flight at such a time make
    /// the window grow.
    void OnBacklog()
    {
        m_lastBacklog = Simulator::Now();
    }

    void OnSent(size_t bytes, Time roundTrip);
    void OnAcknowledged(size_t bytes, Time sent);
    void OnLost(size_t bytes, Time sent);
    void OnPersistentCongestion();

    /// Takes a packet out of flight with no verdict.
    void Forget(size_t bytes);

    double GetWindow() const
    {
        return m_window.Get();
    }

  private:
    /// In bytes a second.
    double GetPacingRate(Time roundTrip) const;

    bool IsInRecovery(Time sent) const;

    double m_datagramBytes;
    double m_burstBytes; //!< The first window
    NewRenoWindow m_window;
    size_t m_inFlight{0};
    Time m_lastBacklog{Time::Min()};
    std::optional<Time> m_recoveryStart;
    double m_credit; //!< Bytes that the pacer allowed at m_lastSent
    Time m_lastSent;
};

} // namespace ns3::llm

#endif // LLM_QUIC_CONGESTION_H
