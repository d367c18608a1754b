// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-recovery.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

TcpRecovery::TcpRecovery(TcpControl& control, TcpScoreboard& board)
    : m_control(control),
      m_board(board)
{
}

void
TcpRecovery::Review(const Signs& signs)
{
    if (signs.marked)
    {
        m_undo.reset();
    }
    if (m_undo && signs.twice && *signs.twice > m_undo->start && m_undo->repeats > 0)
    {
        --m_undo->repeats;
    }
    const auto state = m_control.GetState();
    const uint64_t acked = m_board.GetAcked();
    if (WasNeedless(signs))
    {
        Restore();
    }
    else if (state == TcpSocketState::CA_CWR ? acked > m_end : IsRepairing() && acked >= m_end)
    {
        if (state != TcpSocketState::CA_LOSS)
        {
            EndReduction();
        }
        m_control.SetState(TcpSocketState::CA_OPEN);
    }
    m_doubtsTimeout = m_doubtsTimeout && !signs.advanced;
}

bool
TcpRecovery::WasNeedless(const Signs& signs) const
{
    if (!m_undo || !m_undo->firstRepeat)
    {
        return false;
    }
    // An ACK that echoes a time before the first repeat answers the original (RFC 3522).
    const bool early =
        signs.advanced && signs.echoed && *signs.echoed + MilliSeconds(1) <= *m_undo->firstRepeat;
    switch (m_control.GetState())
    {
    case TcpSocketState::CA_LOSS:
        return m_undo->repeats == 0 || early || (m_doubtsTimeout && signs.original);
    case TcpSocketState::CA_RECOVERY:
        return m_undo->repeats == 0 || (early && m_board.GetAcked() >= m_end);
    default:
        return m_undo->repeats == 0;
    }
}

void
TcpRecovery::Restore()
{
    const auto window = m_control.GetWindow();
    m_control.SetWindow({std::max(window.size, m_undo->window.size),
                         std::max(window.threshold, m_undo->window.threshold)});
    m_undo.reset();
    if (m_control.GetState() == TcpSocketState::CA_LOSS)
    {
        m_board.ForgetLosses();
    }
    if (m_control.GetState() == TcpSocketState::CA_RECOVERY)
    {
        m_control.Notify(TcpSocketState::CA_EVENT_COMPLETE_CWR);
    }
    Reopen();
}

void
TcpRecovery::React(bool marked)
{
    if (IsRepairing())
    {
        return;
    }
    if (m_board.CountLost() > 0)
    {
        if (!IsReducing())
        {
            PrepareUndo();
            BeginReduction();
        }
        m_control.SetState(TcpSocketState::CA_RECOVERY);
    }
    else if (marked && !IsReducing())
    {
        BeginReduction();
        m_control.SetState(TcpSocketState::CA_CWR);
    }
    else if (!IsReducing())
    {
        Reopen();
    }
}

void
TcpRecovery::Reduce(uint32_t delivered, bool clean)
{
    if (delivered == 0 || m_control.IsModelBased())
    {
        return;
    }
    m_delivered += delivered;
    const int64_t goal = m_control.GetWindow().threshold;
    const int64_t flying = m_board.CountFlying();
    const int64_t owed = std::max<int64_t>(int64_t{m_delivered} - m_sent, delivered);
    const int64_t allowed = flying > goal
                                ? (goal * m_delivered + m_priorSize - 1) / m_priorSize - m_sent
                                : std::min(goal - flying, owed + (clean ? 1 : 0));
    m_control.SetSize(
        static_cast<uint32_t>(flying + std::max<int64_t>(allowed, m_sent == 0 ? 1 : 0)));
}

void
TcpRecovery::OnTimeout(bool again)
{
    const auto state = m_control.GetState();
    m_doubtsTimeout = !IsRepairing() || again;
    if (state <= TcpSocketState::CA_DISORDER || m_board.GetAcked() >= m_end ||
        (state == TcpSocketState::CA_LOSS && !again))
    {
        PrepareUndo();
        m_control.OnCongestion(m_board.CountOut());
        m_control.Notify(TcpSocketState::CA_EVENT_LOSS);
    }
    m_control.SetState(TcpSocketState::CA_LOSS);
    m_control.SetSize(m_board.CountFlying() + 1);
    m_end = m_board.GetSent();
    m_notice = true;
}

void
TcpRecovery::OnRepairedLoss()
{
    m_undo.reset();
    if (!m_control.IsModelBased())
    {
        BeginReduction();
        EndReduction();
        Reopen();
    }
}

void
TcpRecovery::OnSend(bool repeat, Time now)
{
    ++m_sent;
    if (repeat && m_undo)
    {
        ++m_undo->repeats;
        m_undo->firstRepeat = m_undo->firstRepeat.value_or(now);
    }
}

bool
TcpRecovery::IsReducing() const
{
    const auto state = m_control.GetState();
    return state == TcpSocketState::CA_CWR || state == TcpSocketState::CA_RECOVERY;
}

bool
TcpRecovery::IsRepairing() const
{
    return m_control.GetState() >= TcpSocketState::CA_RECOVERY;
}

bool
TcpRecovery::TakeReductionNotice()
{
    return std::exchange(m_notice, false);
}

void
TcpRecovery::PrepareUndo()
{
    const auto window = m_control.GetWindow();
    m_undo = {{window.size, window.GetRemembered()}, m_board.GetAcked(), std::nullopt, 0};
}

void
TcpRecovery::BeginReduction()
{
    m_end = m_board.GetSent();
    m_priorSize = m_control.GetWindow().size;
    m_delivered = m_sent = 0;
    m_notice = true;
    m_control.OnCongestion(m_board.CountOut());
}

void
TcpRecovery::EndReduction()
{
    if (!m_control.IsModelBased())
    {
        m_control.SetSize(m_control.GetWindow().threshold);
    }
    m_control.Notify(TcpSocketState::CA_EVENT_COMPLETE_CWR);
}

void
TcpRecovery::Reopen()
{
    const auto state =
        m_board.CountSacked() > 0 ? TcpSocketState::CA_DISORDER : TcpSocketState::CA_OPEN;
    if (state != m_control.GetState())
    {
        m_control.SetState(state);
    }
}

} // namespace ns3::llm
