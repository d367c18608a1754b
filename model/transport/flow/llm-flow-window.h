// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_WINDOW_H
#define LLM_FLOW_WINDOW_H

#include "../tcp/llm-tcp-settings.h"
#include "llm-flow-backoff.h"

#include <cstdint>
#include <limits>
#include <memory>

namespace ns3::llm
{

/// The settings of the tcp transport, with those that matter only in an outage.
struct FlowSettings : TcpSettings
{
    static FlowSettings Read(bool ipv6);

    int64_t synTimeout{0};
    uint32_t synRetries{0};
    uint32_t dataRetries{0};
};

/// A window that grows once a round trip, as a bulk transfer's does.
struct FlowRamp
{
    /// Beyond slow start and before any loss, CUBIC adds a segment for at most this many.
    static constexpr uint64_t SEGMENTS_PER_INCREASE = 20;

    /// Grows as if `bytes` crossed an idle path, and returns how long they take to leave.
    /// @param byteTime of the path's slowest link
    double Send(uint64_t bytes, double byteTime, double roundTrip);

    uint64_t segmentBytes{0};
    uint64_t limit{0}; //!< The most that the buffers allow in flight, in bytes
    uint64_t segments{0};
    uint64_t threshold{std::numeric_limits<uint64_t>::max()}; //!< Of slow start

    // What Send found.
    uint64_t previous{0};     //!< The window before its last increase
    uint64_t lastSegments{0}; //!< Those sent since
    double segmentTime{0};
    double pathSegments{0}; //!< How many fill the path
};

/// The congestion window and timers of a TCP sender. Times are ns-3 time steps.
class FlowWindow
{
  public:
    /// One that follows the profile of the settings, which must outlive it.
    static std::unique_ptr<FlowWindow> Make(const FlowSettings& settings);

    virtual ~FlowWindow() = default;

    /// Takes the first sample of the round-trip time, from a SYN that left at `sent`.
    virtual void OnHandshake(int64_t now, int64_t sent) = 0;

    /// Its SYN gets through only after this many timeouts.
    virtual void OnSynTimeouts(uint32_t timeouts)
    {
    }

    /// The application has something to send.
    virtual void OnWrite(int64_t now)
    {
    }

    /// Sends the next segment of a message, and returns its size; 0 if the window is full.
    uint32_t Send(int64_t now, uint64_t unsent)
    {
        const uint32_t bytes = Admit(now, unsent);
        m_sent += bytes;
        m_lastSend = bytes > 0 ? now : m_lastSend;
        return bytes;
    }

    /// It has sent all that it has, or that the window allows.
    virtual void OnSendEnd(int64_t now)
    {
    }

    /// Tokens or a bulk transfer, which have no segments, have been leaving until now.
    void OnFluidSend(int64_t now)
    {
        m_lastSend = now;
    }

    /// A reply's `tokens` have left, `inFlight` of them in a round trip.
    virtual void OnStream(uint64_t tokens, uint64_t inFlight)
    {
    }

    /// @param acked all bytes that the receiver has
    /// @param echo the timestamp that the receiver returns
    virtual void OnAck(int64_t now, uint64_t acked, int64_t echo) = 0;

    /// Shrinks, and forgets what is in flight.
    /// @param timeouts 0 if an ACK showed the loss
    /// @param received all bytes that the receiver has
    void OnLoss(int64_t now, uint32_t timeouts, uint64_t received)
    {
        m_sent = m_acked = received;
        Shrink(now, timeouts);
    }

    virtual FlowRamp GetRamp() const = 0;

    /// Takes the window that a bulk transfer leaves.
    virtual void OnBulk(const FlowRamp& ramp) = 0;

    /// How long a bulk transfer would take if HyStart ended slow start too soon; 0 if it cannot.
    virtual double GetSlowestAlone(uint64_t bytes, double byteTime, double roundTrip) const
    {
        return 0;
    }

    /// How many of a stream's packets may be in flight, at least.
    virtual uint64_t GetStreamWindow(uint32_t tokenBytes) const = 0;

    virtual int64_t GetSmoothedRtt() const = 0;

    /// The retransmission timeout, before any back-off.
    virtual int64_t GetTimeout() const = 0;

    /// @param alone whether only one segment is in flight
    FlowBackoff GetBackoff(bool alone) const;

    /// That of a stream, whose many samples have taken the caution out of the timeout.
    FlowBackoff GetStreamBackoff(int64_t roundTrip) const;

    FlowBackoff GetSynBackoff() const;

    uint64_t GetSent() const
    {
        return m_sent;
    }

    uint64_t GetAcked() const
    {
        return m_acked;
    }

    int64_t GetLastSend() const
    {
        return m_lastSend;
    }

  protected:
    explicit FlowWindow(const FlowSettings& settings);

    /// What Send returns. The bytes are not yet in m_sent.
    virtual uint32_t Admit(int64_t now, uint64_t unsent) = 0;

    virtual void Shrink(int64_t now, uint32_t timeouts) = 0;

    const FlowSettings& m_settings;
    uint64_t m_segmentBytes;
    uint64_t m_limit; //!< The most that the buffers allow in flight, in bytes
    uint64_t m_sent{0};
    uint64_t m_acked{0};
    int64_t m_lastSend{0};
};

} // namespace ns3::llm

#endif // LLM_FLOW_WINDOW_H
