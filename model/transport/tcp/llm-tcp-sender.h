// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_SENDER_H
#define LLM_TCP_SENDER_H

#include "llm-tcp-control.h"
#include "llm-tcp-recovery.h"
#include "llm-tcp-round-trip.h"
#include "llm-tcp-scoreboard.h"
#include "llm-tcp-settings.h"
#include "llm-tcp-window.h"

#include "ns3/event-id.h"
#include "ns3/tcp-rate-ops.h"
#include "ns3/tcp-tx-buffer.h"

#include <cstdint>
#include <optional>
#include <vector>

namespace ns3::llm
{

/// The sending half of an open Linux connection: what to send next, and the one timer that stands
/// for the reordering allowance, the tail-loss probe or the retransmission timeout.
class TcpSender
{
  public:
    class Host
    {
      public:
        virtual ~Host() = default;

        /// @param reduced whether to tell the receiver that the window was reduced
        virtual void Transmit(Ptr<Packet> data, SequenceNumber32 sequence, bool reduced) = 0;

        virtual uint32_t GetPeerWindow() const = 0;

        /// Whether pacing lets a packet leave now. If not, Push is called when it does.
        virtual bool IsDue() = 0;

        /// This may destroy the sender.
        virtual void GiveUp() = 0;
    };

    /// What it uses of the socket. The buffer only holds the bytes: it learns of no SACK.
    struct Parts
    {
        Host& host;
        EventId& timer;
        Ptr<TcpSocketState> state;
        Ptr<TcpTxBuffer> buffer;
        Ptr<TcpRateOps> rates;
        Ptr<TcpCongestionOps> algorithm; //!< Null for Linux's CUBIC
        uint32_t retries;
        uint32_t sackThreshold; //!< So many later packets show a loss at once
        bool noDelay;
    };

    struct Ack
    {
        SequenceNumber32 number;
        TcpOptionSack::SackList sacks;
        std::optional<Time> echoed; //!< Its timestamp
        bool marked{false};         //!< By ECN
    };

    /// @param handshake its round trip, if known
    TcpSender(const Parts& parts, const TcpSettings& settings, std::optional<Time> handshake);

    /// Call before data is added to the buffer.
    void OnWrite();

    /// Push must follow.
    void OnAck(const Ack& ack);

    /// Sends what the windows allow.
    void Push();

    /// Sends something although the peer's window is closed.
    void ProbeWindow();

    uint32_t GetUnsent() const;

    const TcpRoundTrip& GetRoundTrip() const
    {
        return m_roundTrip;
    }

  private:
    enum class Timer : uint8_t
    {
        REORDERING,
        PROBE,
        TIMEOUT,
    };

    /// A tail-loss probe that is not yet judged.
    struct Probe
    {
        uint64_t end{0};
        bool repeat{false};
    };

    /// Splits the blocks into those that are news and the report of a duplicate.
    std::vector<TcpScoreboard::Range> ReadSacks(const Ack& ack, TcpRecovery::Signs& signs) const;

    uint64_t ToOffset(SequenceNumber32 sequence) const;
    void Discard(const Ack& ack, const TcpScoreboard::Progress& progress);
    void Measure(const TcpScoreboard::Progress& progress, const TcpRecovery::Signs& signs);
    void TakeRoundTrip(Time oldest, Time newest);
    void JudgeProbe(const TcpRecovery::Signs& signs);

    /// Returns whether it set the timer.
    bool DetectLosses(bool marked);

    bool IsWindowFull() const;

    /// The size of the next new packet; 0 if it must wait for the peer.
    uint32_t GetNextSize() const;

    void SendNew(uint32_t size);
    void SendAgain(uint64_t start);
    void Transmit(const TcpScoreboard::Entry& entry);
    void ValidateWindow();

    /// Until a timeout after the first packet last left.
    Time GetTimeoutLeft() const;

    /// Sets the timer for a probe, if the state allows one.
    bool ArmProbe(Time latest);

    void Arm(Timer kind, Time delay);
    void OnTimer();
    void SendProbe();
    void OnTimeout();

    Parts m_socket;
    TcpSettings m_settings;
    TcpScoreboard m_board;
    TcpControl m_control;
    TcpRecovery m_recovery;
    TcpRoundTrip m_roundTrip;
    TcpWindowUse m_use;

    Time m_lastSend;
    Timer m_timer{Timer::TIMEOUT};
    Time m_deadline;
    std::optional<Probe> m_probe;
    uint32_t m_timeouts{0}; //!< In a row
};

} // namespace ns3::llm

#endif // LLM_TCP_SENDER_H
