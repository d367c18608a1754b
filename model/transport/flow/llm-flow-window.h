// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_WINDOW_H
#define LLM_FLOW_WINDOW_H

#include <cstdint>
#include <limits>

namespace ns3::llm
{

/// The congestion window of a TCP sender that loses nothing: CUBIC (RFC 9438) with HyStart, with
/// the constants and the millisecond timestamps of ns-3. Times are ns-3 time steps.
class FlowWindow
{
  public:
    /// @param limit the most that the buffers allow in flight, in bytes
    FlowWindow(uint32_t segmentBytes, uint32_t initialSegments, uint64_t limit);

    /// Takes the first sample of the round-trip time, from a SYN that left at `sent`.
    void OnHandshake(int64_t now, int64_t sent);

    /// How many more bytes may be sent now.
    uint64_t GetRoom() const;

    uint64_t GetSent() const
    {
        return m_sent;
    }

    void OnSend(uint32_t bytes);

    /// @param acked all bytes that the receiver has
    /// @param echo the timestamp that the receiver returns
    void OnAck(int64_t now, uint64_t acked, int64_t echo);

    /// Grows as if `bytes` crossed an idle path, and returns how long they take to leave.
    /// It stays in slow start.
    /// @param byteTime of the path's slowest link
    double SendAlone(uint64_t bytes, double byteTime, double roundTrip);

    /// What SendAlone would return if HyStart ended slow start at its first chance.
    double GetSlowestAlone(uint64_t bytes, double byteTime, double roundTrip) const;

  private:
    /// The time between two instants, as timestamps of whole milliseconds show it.
    int64_t Measure(int64_t now, int64_t sent) const;

    bool ShouldLeaveSlowStart(int64_t now);
    void GrowCubic(int64_t now, uint64_t segments);

    uint64_t m_segmentBytes;
    uint64_t m_limit;
    uint64_t m_segments; //!< The window
    uint64_t m_sent{0};
    uint64_t m_acked{0};
    bool m_filled{false}; //!< Whether the last segment used up the window

    int64_t m_millisecond;
    int64_t m_smoothedRtt{0};
    int64_t m_leastRtt{std::numeric_limits<int64_t>::max()};

    bool m_slowStart{true};
    uint64_t m_roundEnd{0}; //!< A new round begins once more than this is acknowledged
    int64_t m_roundStart{0};
    int64_t m_trainEnd{0}; //!< Last of the closely spaced ACKs that began the round
    int64_t m_roundRtt{0};
    uint32_t m_roundSamples{0};

    int64_t m_epochStart{0};
    uint64_t m_epochSegments{0};
    uint64_t m_credit{0}; //!< Acknowledged segments that have not yet raised the window
};

} // namespace ns3::llm

#endif // LLM_FLOW_WINDOW_H
