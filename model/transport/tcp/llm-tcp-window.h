// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_WINDOW_H
#define LLM_TCP_WINDOW_H

#include "ns3/nstime.h"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace ns3::llm
{

/// A congestion window, in packets of any length.
struct TcpWindow
{
    bool IsInSlowStart() const
    {
        return size < threshold;
    }

    /// A threshold that lets slow start regain most of this window, if it is given up without loss.
    uint32_t GetRemembered() const
    {
        return std::max(threshold, size / 2 + size / 4);
    }

    uint32_t size{0};
    uint32_t threshold{std::numeric_limits<uint32_t>::max()}; //!< Of slow start
};

/// The window for a write that finds nothing in flight. It halves for each whole `timeout` in
/// `idle`, the time since data was last sent, to no less than the initial window.
TcpWindow RestartAfterIdle(TcpWindow window, uint32_t initial, Time idle, Time timeout);

/// How much of its window a Linux sender uses (RFC 2861). Only a window in use may grow.
class TcpWindowUse
{
  public:
    /// Call after each try to send that sent something or was stopped by the window.
    /// @param blocked whether the window is full now
    /// @param packets those not yet acknowledged
    /// @param acked, sent all bytes so far
    void OnSend(bool blocked, uint32_t packets, uint64_t acked, uint64_t sent);

    /// Whether an ACK may raise the window. Slow start may reach twice what was in flight.
    bool MayGrow(const TcpWindow& window) const;

    /// Call after OnSend. A window that has not been in use for a timeout moves halfway to what
    /// was used of it, or to the initial window if that is more.
    TcpWindow Decay(TcpWindow window, uint32_t initial, Time now, Time timeout);

    /// Call when the connection opens, and when a restart or a loss has set the window.
    void Reset(Time now);

  private:
    bool m_blocked{false};     //!< In this round
    uint32_t m_mostPackets{0}; //!< In this round
    uint64_t m_roundEnd{0};
    uint32_t m_used{0}; //!< The most packets since m_validated
    Time m_validated;
};

} // namespace ns3::llm

#endif // LLM_TCP_WINDOW_H
