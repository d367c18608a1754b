// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_QUIC_ACK_TRACKER_H
#define LLM_QUIC_ACK_TRACKER_H

#include "../datagram/llm-deadline-timer.h"
#include "llm-quic-buffers.h"

namespace ns3::llm
{

/// Which packets of one space have come, and when to say so (RFC 9000, section 13.2).
class QuicAckTracker
{
  public:
    void OnReceived(const QuicPacket& packet, Time arrival);

    /// When an acknowledgement must leave. Until then, it rides on any packet.
    Deadline GetDeadline() const
    {
        return m_deadline;
    }

    /// Nothing if none is owed.
    std::optional<QuicAck> MakeAck() const;

    void OnAckSent();

    /// The peer has an acknowledgement that reached this number, so older ranges need no repeating.
    void Forget(uint64_t largest);

  private:
    QuicRanges m_received;
    uint64_t m_expected{0};
    Time m_largestArrival;
    bool m_disordered{false}; //!< Since the last acknowledgement
    Deadline m_deadline;
};

} // namespace ns3::llm

#endif // LLM_QUIC_ACK_TRACKER_H
