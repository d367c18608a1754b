// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_ACK_POLICY_H
#define LLM_TCP_ACK_POLICY_H

#include "llm-tcp-settings.h"

#include "ns3/nstime.h"

#include <cstdint>
#include <optional>

namespace ns3::llm
{

/// When a Linux receiver acknowledges, if its application reads at once.
///
/// Every second full segment is acknowledged, and so is a short one. At the start and after a
/// pause, each of 16 segments is. An end that has answered data within the delay, as a server does,
/// is in request-reply mode: it sends no such quick ACKs, and waits for a second short segment,
/// until an ACK has waited in vain.
class TcpAckPolicy
{
  public:
    explicit TcpAckPolicy(const TcpSettings& settings);

    /// Takes a segment that came in order, and returns whether to acknowledge it now.
    /// @param timeout this end's retransmission timeout
    bool OnData(Time now, uint32_t bytes, Time timeout);

    /// Call for a segment that was acknowledged before.
    void EnterQuickMode();

    /// How long an ACK may wait. A timer that runs is not put off.
    /// @param roundTrip smoothed
    Time GetDelay(Time roundTrip) const;

    /// Call when the wait is over, before the ACK is sent.
    void OnDelayOver(Time timeout);

    /// Call for each segment that this end sends, since each carries an ACK.
    void OnSend(Time now, bool hasData);

  private:
    Time m_leastDelay;
    uint32_t m_segmentsPerAck;

    Time m_delay; //!< Follows the gaps between segments
    std::optional<Time> m_lastData;
    uint32_t m_fullSize; //!< The sender's segment size, as far as it has shown
    uint32_t m_quickAcks{0};
    bool m_requestReply{false};
    uint64_t m_owedBytes{0};
    uint32_t m_owedShortSegments{0};
};

} // namespace ns3::llm

#endif // LLM_TCP_ACK_POLICY_H
