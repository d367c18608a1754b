// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-sender.h"

#include "../../common/llm-compat.h"

#include "ns3/simulator.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

/// Linux adds this to the waits for a probe and for a reordered packet.
constexpr int64_t TIMER_SLACK_MS = 2;

} // namespace

TcpSender::TcpSender(const Parts& parts, const TcpSettings& settings, std::optional<Time> handshake)
    : m_socket(parts),
      m_settings(settings),
      m_control(parts.state, parts.algorithm),
      m_recovery(m_control, m_board),
      m_roundTrip(settings),
      m_lastSend(Simulator::Now())
{
    m_use.Reset(m_lastSend);
    if (handshake)
    {
        m_board.OnRoundTrip(*handshake);
        TakeRoundTrip(*handshake, *handshake);
    }
}

void
TcpSender::OnWrite()
{
    const Time now = Simulator::Now();
    if (m_socket.buffer->Size() == 0 && now - m_lastSend > m_roundTrip.GetTimeout() &&
        !m_control.IsModelBased())
    {
        m_control.Notify(TcpSocketState::CA_EVENT_CWND_RESTART);
        m_control.SetWindow(RestartAfterIdle(m_control.GetWindow(),
                                             m_settings.initialWindow,
                                             now - m_lastSend,
                                             m_roundTrip.GetTimeout()));
        m_use.Reset(now);
    }
}

void
TcpSender::OnAck(const Ack& ack)
{
    if (m_board.CountOut() == 0 && ack.sacks.empty())
    {
        return;
    }
    const uint64_t acked = std::min(ToOffset(ack.number), m_board.GetSent());
    const uint32_t flyingBefore = m_board.GetFlyingBytes();
    TcpRecovery::Signs signs{acked > m_board.GetAcked(), ack.marked, false, ack.echoed, {}};
    const auto progress = m_board.OnAck(acked, ReadSacks(ack, signs), Simulator::Now());
    signs.original = progress.original;
    m_timeouts = signs.advanced ? 0 : m_timeouts;
    Discard(ack, progress);
    Measure(progress, signs);
    JudgeProbe(signs);

    const bool wasReducing = m_recovery.IsReducing();
    m_recovery.Review(signs);
    const uint32_t flying = m_board.GetFlyingBytes();
    const bool awaitsReordered = DetectLosses(ack.marked);
    const uint32_t lost = flying - m_board.GetFlyingBytes();

    if (m_control.IsModelBased())
    {
        const auto sample = m_socket.rates->GenerateSample(m_socket.state->m_lastAckedSackedBytes,
                                                           lost,
                                                           false,
                                                           flyingBefore,
                                                           m_socket.state->m_minRtt);
        m_socket.algorithm->CongControl(m_socket.state,
                                        m_socket.rates->GetConnectionRate(),
                                        sample);
    }
    else if (m_recovery.IsReducing())
    {
        m_recovery.Reduce(progress.delivered, signs.advanced && lost == 0);
    }
    else if (signs.advanced && m_use.MayGrow(m_control.GetWindow()))
    {
        m_control.Grow(progress.delivered);
    }
    if (wasReducing)
    {
        m_use.Reset(Simulator::Now());
    }

    if (signs.advanced && m_board.CountOut() == 0)
    {
        m_socket.timer.Cancel();
    }
    else if (signs.advanced && !awaitsReordered && !ArmProbe(m_roundTrip.GetTimeout()))
    {
        Arm(Timer::TIMEOUT,
            m_timer == Timer::TIMEOUT ? m_roundTrip.GetTimeout() : GetTimeoutLeft());
    }
}

uint64_t
TcpSender::ToOffset(SequenceNumber32 sequence) const
{
    const int64_t ahead = sequence - m_socket.buffer->HeadSequence();
    return std::max<int64_t>(static_cast<int64_t>(m_board.GetAcked()) + ahead, 0);
}

std::vector<TcpScoreboard::Range>
TcpSender::ReadSacks(const Ack& ack, TcpRecovery::Signs& signs) const
{
    std::vector<TcpScoreboard::Range> ranges;
    for (const auto& [start, end] : ack.sacks)
    {
        ranges.emplace_back(ToOffset(start), ToOffset(end));
    }
    if (!ranges.empty() && (ranges[0].first < ToOffset(ack.number) ||
                            (ranges.size() > 1 && ranges[1].first <= ranges[0].first &&
                             ranges[0].second <= ranges[1].second)))
    {
        signs.twice = ranges[0].second;
        ranges.erase(ranges.begin());
    }
    return ranges;
}

void
TcpSender::Discard(const Ack& ack, const TcpScoreboard::Progress& progress)
{
    auto& state = *m_socket.state;
    state.m_lastAckedSeq = ack.number;
    state.m_lastAckedSackedBytes = static_cast<uint32_t>(progress.deliveredBytes);
    state.m_bytesInFlight = m_board.GetFlyingBytes();
    const auto end = std::min(ack.number, state.m_highTxMark.Get()); // A FIN is not in the buffer
    if (!m_control.IsModelBased())
    {
        m_socket.buffer->DiscardUpTo(end);
        return;
    }
    for (auto* item : progress.sackedItems)
    {
        m_socket.rates->SkbDelivered(item);
    }
    m_socket.buffer->DiscardUpTo(end, MakeCallback(&TcpRateOps::SkbDelivered, m_socket.rates));
}

void
TcpSender::Measure(const TcpScoreboard::Progress& progress, const TcpRecovery::Signs& signs)
{
    const Time now = Simulator::Now();
    if (progress.oldestRoundTrip && progress.newestRoundTrip)
    {
        TakeRoundTrip(*progress.oldestRoundTrip, *progress.newestRoundTrip);
    }
    else if (signs.advanced && signs.echoed)
    {
        TakeRoundTrip(now - *signs.echoed, now - *signs.echoed);
    }
    if (progress.delivered > 0)
    {
        m_control.OnAck(progress.delivered,
                        signs.marked,
                        {now,
                         progress.newestRoundTrip.value_or(Time()),
                         m_roundTrip.GetSmoothed(),
                         m_board.GetAcked(),
                         m_board.GetSent(),
                         m_socket.state->m_segmentSize});
    }
}

void
TcpSender::TakeRoundTrip(Time oldest, Time newest)
{
    m_roundTrip.OnSample(oldest, m_board.GetAcked(), m_board.GetSent());
    SetRoundTrips(*m_socket.state, m_roundTrip.GetSmoothed(), Max(newest, TimeStep(1)));
    m_socket.state->m_minRtt = Max(m_board.GetLeastRoundTrip(), TimeStep(1));
}

void
TcpSender::JudgeProbe(const TcpRecovery::Signs& signs)
{
    if (!m_probe || m_board.GetAcked() < m_probe->end)
    {
        return;
    }
    if (!m_probe->repeat || signs.twice == m_probe->end)
    {
        m_probe.reset();
    }
    else if (m_board.GetAcked() > m_probe->end)
    {
        // No duplicate was reported, so the probe took the place of a lost packet.
        m_probe.reset();
        m_recovery.OnRepairedLoss();
    }
}

bool
TcpSender::DetectLosses(bool marked)
{
    Time wait;
    if (m_board.CountSacked() > 0 || m_recovery.IsRepairing() || m_probe)
    {
        const bool certain =
            !m_board.HasSeenReordering() &&
            (m_recovery.IsRepairing() || m_board.CountSacked() >= m_socket.sackThreshold);
        const Time allowance = Min(m_board.GetLeastRoundTrip() / 4, m_roundTrip.GetSmoothed());
        wait = m_board.DetectLosses(Simulator::Now(), certain ? Time() : allowance);
        m_socket.state->m_bytesInFlight = m_board.GetFlyingBytes();
    }
    m_recovery.React(marked);
    if (m_recovery.IsReducing())
    {
        m_probe.reset();
    }
    if (!wait.IsZero())
    {
        Arm(Timer::REORDERING, wait + MilliSeconds(TIMER_SLACK_MS));
    }
    return !wait.IsZero();
}

void
TcpSender::Push()
{
    while (m_board.CountLost() > 0 && !IsWindowFull() && m_socket.host.IsDue())
    {
        const uint64_t start = m_board.FindLost()->start;
        SendAgain(start);
        if (start == m_board.GetAcked() && m_timer != Timer::REORDERING)
        {
            Arm(Timer::TIMEOUT, m_roundTrip.GetTimeout());
        }
    }
    if (GetUnsent() > 0)
    {
        const uint64_t before = m_board.GetSent();
        while (!IsWindowFull() && GetNextSize() > 0 && m_socket.host.IsDue())
        {
            SendNew(GetNextSize());
        }
        const bool sent = m_board.GetSent() > before;
        if (sent || IsWindowFull())
        {
            ValidateWindow();
        }
        if (sent && !ArmProbe(GetTimeoutLeft()) && m_timer == Timer::PROBE)
        {
            Arm(Timer::TIMEOUT, GetTimeoutLeft());
        }
    }
    if (m_board.CountOut() > 0 && m_socket.timer.IsExpired() && m_socket.host.GetPeerWindow() > 0)
    {
        Arm(Timer::TIMEOUT, m_roundTrip.GetTimeout());
    }
}

void
TcpSender::ProbeWindow()
{
    if (m_board.CountOut() > 0)
    {
        SendAgain(m_board.GetAcked());
    }
    else if (GetUnsent() > 0)
    {
        SendNew(1);
    }
    if (m_board.CountOut() > 0)
    {
        Arm(Timer::TIMEOUT, m_roundTrip.GetTimeout());
    }
}

uint32_t
TcpSender::GetUnsent() const
{
    return m_socket.buffer->Size() - static_cast<uint32_t>(m_board.GetSent() - m_board.GetAcked());
}

bool
TcpSender::IsWindowFull() const
{
    // ns-3's BBR reckons in bytes, so its window would hold too few short packets.
    return m_control.IsModelBased() ? m_board.GetFlyingBytes() / m_socket.state->m_segmentSize >=
                                          m_control.GetWindow().size
                                    : m_board.CountFlying() >= m_control.GetWindow().size;
}

uint32_t
TcpSender::GetNextSize() const
{
    const uint32_t segment = m_socket.state->m_segmentSize;
    const uint32_t size = std::min(GetUnsent(), segment);
    const uint64_t out = m_board.GetSent() - m_board.GetAcked();
    if (out == 0)
    {
        return std::min(size, m_socket.host.GetPeerWindow());
    }
    const bool fits = out + size <= m_socket.host.GetPeerWindow();
    return fits && (m_socket.noDelay || size == segment) ? size : 0;
}

void
TcpSender::SendNew(uint32_t size)
{
    const Time now = Simulator::Now();
    if (m_board.CountFlying() == 0)
    {
        m_control.OnResume(now - m_lastSend);
    }
    auto& state = *m_socket.state;
    m_board.Add(size, m_socket.buffer->CopyFromSequence(size, state.m_highTxMark), now);
    state.m_nextTxSequence = state.m_highTxMark = state.m_highTxMark.Get() + size;
    Transmit(m_board.GetEntries().back());
}

void
TcpSender::SendAgain(uint64_t start)
{
    auto& entry = m_board.Collapse(start, m_socket.state->m_segmentSize);
    const auto sequence =
        m_socket.buffer->HeadSequence() + static_cast<int32_t>(start - m_board.GetAcked());
    do // The buffer joins only two packets at a time.
    {
        entry.item = m_socket.buffer->CopyFromSequence(entry.GetSize(), sequence);
    } while (entry.item->GetSeqSize() < entry.GetSize());
    m_board.OnRepeat(entry, Simulator::Now());
    Transmit(entry);
}

void
TcpSender::Transmit(const TcpScoreboard::Entry& entry)
{
    m_lastSend = entry.sent;
    m_recovery.OnSend(entry.repeated, entry.sent);
    if (m_control.IsModelBased())
    {
        m_socket.rates->SkbSent(entry.item, m_board.CountFlying() == 1);
    }
    m_socket.state->m_bytesInFlight = m_board.GetFlyingBytes();
    m_socket.host.Transmit(entry.item->GetPacketCopy(),
                           m_socket.buffer->HeadSequence() +
                               static_cast<int32_t>(entry.start - m_board.GetAcked()),
                           !entry.repeated && m_recovery.TakeReductionNotice());
}

void
TcpSender::ValidateWindow()
{
    m_use.OnSend(IsWindowFull(), m_board.CountOut(), m_board.GetAcked(), m_board.GetSent());
    const auto window = m_use.Decay(m_control.GetWindow(),
                                    m_settings.initialWindow,
                                    Simulator::Now(),
                                    m_roundTrip.GetTimeout());
    // A writer that waits for room in the buffer is not idle.
    const bool writerWaits = m_socket.buffer->Available() < m_socket.buffer->Size() / 2;
    if (m_control.GetState() == TcpSocketState::CA_OPEN && !m_control.IsModelBased() &&
        !writerWaits)
    {
        m_control.SetWindow(window);
    }
}

Time
TcpSender::GetTimeoutLeft() const
{
    return m_board.GetEntries().front().sent + m_roundTrip.GetTimeout() - Simulator::Now();
}

bool
TcpSender::ArmProbe(Time latest)
{
    const auto state = m_control.GetState();
    if (state != TcpSocketState::CA_OPEN && state != TcpSocketState::CA_CWR)
    {
        return false;
    }
    const Time smoothed = m_roundTrip.GetSmoothed();
    // The ACK of a lone packet may be delayed.
    const Time slack = m_board.CountOut() == 1 ? m_settings.minRto : MilliSeconds(TIMER_SLACK_MS);
    const Time delay = smoothed.IsZero() ? m_roundTrip.GetTimeout() : smoothed + smoothed + slack;
    Arm(Timer::PROBE, latest.IsStrictlyPositive() ? Min(delay, latest) : delay);
    return true;
}

void
TcpSender::Arm(Timer kind, Time delay)
{
    const Time now = Simulator::Now();
    m_timer = kind;
    m_deadline = m_settings.GetTimerExpiry(now, Max(delay, TimeStep(1)));
    // Nearly every ACK puts the deadline off. That needs no new event until the old one fires.
    if (m_socket.timer.IsExpired() || TimeStep(m_socket.timer.GetTs()) > m_deadline)
    {
        m_socket.timer.Cancel();
        m_socket.timer = Simulator::Schedule(m_deadline - now, &TcpSender::OnTimer, this);
    }
}

void
TcpSender::OnTimer()
{
    if (const Time left = m_deadline - Simulator::Now(); left.IsStrictlyPositive())
    {
        m_socket.timer = Simulator::Schedule(left, &TcpSender::OnTimer, this);
    }
    else if (m_timer == Timer::REORDERING)
    {
        const bool wasRepairing = m_recovery.IsRepairing();
        const bool waits = DetectLosses(false);
        m_recovery.Reduce(m_recovery.IsRepairing() && !wasRepairing ? 1 : 0, false);
        Push();
        if (!waits)
        {
            Arm(Timer::TIMEOUT, GetTimeoutLeft());
        }
    }
    else if (m_timer == Timer::PROBE)
    {
        SendProbe();
    }
    else
    {
        OnTimeout();
    }
}

void
TcpSender::SendProbe()
{
    // SACKs since the timer was set have made a probe needless.
    if (m_recovery.IsRepairing() || m_board.GetEntries().back().sacked)
    {
        Arm(Timer::TIMEOUT, GetTimeoutLeft());
        return;
    }
    if (!m_probe)
    {
        const uint32_t size = GetNextSize();
        size > 0 ? SendNew(size) : SendAgain(m_board.GetEntries().back().start);
        m_probe = {m_board.GetSent(), size == 0};
    }
    Arm(Timer::TIMEOUT, m_roundTrip.GetTimeout());
}

void
TcpSender::OnTimeout()
{
    if (m_timeouts == m_socket.retries)
    {
        m_socket.host.GiveUp();
        return;
    }
    m_board.OnTimeout(Simulator::Now());
    m_recovery.OnTimeout(m_timeouts++ > 0);
    m_use.Reset(Simulator::Now());
    m_probe.reset();
    SendAgain(m_board.GetAcked());
    m_roundTrip.BackOff();
    Arm(Timer::TIMEOUT, m_roundTrip.GetTimeout());
}

} // namespace ns3::llm
