// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-control.h"

#include "../../common/llm-compat.h"

#include "ns3/simulator.h"

#include <algorithm>

namespace ns3::llm
{

TcpControl::TcpControl(Ptr<TcpSocketState> state, Ptr<TcpCongestionOps> algorithm)
    : m_socket(state),
      m_algorithm(algorithm),
      m_modelBased(algorithm && algorithm->HasCongControl())
{
}

TcpWindow
TcpControl::GetWindow() const
{
    return {std::max(m_socket->GetCwndInSegments(), 1U), m_socket->GetSsThreshInSegments()};
}

void
TcpControl::SetWindow(const TcpWindow& window)
{
    SetSize(window.size);
    if (window.threshold != m_socket->GetSsThreshInSegments())
    {
        m_socket->m_ssThresh = window.threshold * m_socket->m_segmentSize;
    }
}

void
TcpControl::SetSize(uint32_t size)
{
    // Some algorithms keep fractions of a segment.
    if (size != m_socket->GetCwndInSegments())
    {
        m_socket->m_cWndInfl = m_socket->m_cWnd = std::max(size, 1U) * m_socket->m_segmentSize;
    }
}

void
TcpControl::SetState(State state)
{
    if (m_algorithm)
    {
        m_algorithm->CongestionStateSet(m_socket, state);
    }
    else if (state == TcpSocketState::CA_LOSS)
    {
        m_cubic = {};
    }
    m_socket->m_congState = state;
}

void
TcpControl::OnAck(uint32_t packets, bool marked, const TcpCubicLaw::Sample& sample)
{
    if (m_algorithm)
    {
        // ns-3 has one ECN state for both directions. Ours is the receiver's, except here.
        const TcpSocketState::EcnState_t receiving = m_socket->m_ecnState;
        m_socket->m_ecnState = marked ? TcpSocketState::ECN_ECE_RCVD : receiving;
        m_algorithm->PktsAcked(m_socket, packets, m_socket->m_lastRtt);
        m_socket->m_ecnState = receiving;
    }
    else if (sample.roundTrip.IsStrictlyPositive())
    {
        auto window = GetWindow();
        m_cubic.OnSample(window, sample);
        SetWindow(window);
    }
}

void
TcpControl::Grow(uint32_t packets)
{
    if (m_algorithm)
    {
        SetWindowLimited(*m_socket);
        m_algorithm->IncreaseWindow(m_socket, packets);
        return;
    }
    auto window = GetWindow();
    m_cubic.Grow(window, packets, Simulator::Now());
    SetWindow(window);
}

void
TcpControl::OnCongestion(uint32_t packetsOut)
{
    const uint32_t segment = m_socket->m_segmentSize;
    m_socket->m_ssThresh =
        m_algorithm
            ? std::max(m_algorithm->GetSsThresh(m_socket, packetsOut * segment), 2 * segment)
            : m_cubic.OnCongestion(GetWindow().size) * segment;
}

void
TcpControl::OnResume(Time idle)
{
    m_cubic.OnResume(Simulator::Now(), idle);
    Notify(TcpSocketState::CA_EVENT_TX_START);
}

void
TcpControl::Notify(TcpSocketState::TcpCAEvent_t event)
{
    if (m_algorithm)
    {
        m_algorithm->CwndEvent(m_socket, event);
    }
}

} // namespace ns3::llm
