// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_RECOVERY_H
#define LLM_TCP_RECOVERY_H

#include "llm-tcp-control.h"
#include "llm-tcp-scoreboard.h"

#include <cstdint>
#include <optional>

namespace ns3::llm
{

/// What a Linux sender does to its window about losses and ECN marks: its congestion states,
/// proportional rate reduction (RFC 6937), and undoing a reduction that proves needless.
class TcpRecovery
{
  public:
    /// What an ACK says beyond the scoreboard.
    struct Signs
    {
        bool advanced{false};
        bool marked{false};
        bool original{false};          //!< A packet that was sent only once has arrived
        std::optional<Time> echoed;    //!< Its timestamp, rounded down to a millisecond
        std::optional<uint64_t> twice; //!< The end of what arrived twice (RFC 2883)
    };

    TcpRecovery(TcpControl& control, TcpScoreboard& board);

    /// Ends or undoes a reduction, if the ACK allows. Call before looking for losses.
    void Review(const Signs& signs);

    /// Begins a reduction, if losses or a mark call for one. Call after looking for losses.
    void React(bool marked);

    /// Sets the window of a reduction so that sending follows deliveries.
    /// @param clean whether the ACK advanced and showed no new loss
    void Reduce(uint32_t delivered, bool clean);

    /// Call once the scoreboard has marked its losses.
    /// @param again whether nothing was acknowledged since the last timeout
    void OnTimeout(bool again);

    /// Reduces at once, for a loss that a probe has repaired.
    void OnRepairedLoss();

    void OnSend(bool repeat, Time now);

    bool IsReducing() const;

    /// Whether it is repairing losses.
    bool IsRepairing() const;

    /// Whether the next new packet must tell the receiver of a reduction. Only once.
    bool TakeReductionNotice();

  private:
    /// What to go back to.
    struct Undo
    {
        TcpWindow window;
        uint64_t start{0};
        std::optional<Time> firstRepeat;
        uint32_t repeats{0}; //!< That are not known to have arrived twice
    };

    void PrepareUndo();
    bool WasNeedless(const Signs& signs) const;
    void Restore();
    void BeginReduction();
    void EndReduction();
    void Reopen();

    TcpControl& m_control;
    TcpScoreboard& m_board;

    uint64_t m_end{0}; //!< The state lasts until this is acknowledged
    uint32_t m_priorSize{0};
    uint32_t m_delivered{0};
    uint32_t m_sent{0};
    bool m_notice{false};
    std::optional<Undo> m_undo;
    bool m_doubtsTimeout{false}; //!< Whether an original's arrival would refute it (RFC 5682)
};

} // namespace ns3::llm

#endif // LLM_TCP_RECOVERY_H
