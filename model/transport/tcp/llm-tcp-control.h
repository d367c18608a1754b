// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_CONTROL_H
#define LLM_TCP_CONTROL_H

#include "llm-tcp-cubic-law.h"
#include "llm-tcp-window.h"

#include "ns3/tcp-congestion-ops.h"
#include "ns3/tcp-socket-state.h"

#include <cstdint>

namespace ns3::llm
{

/// A socket's congestion control: Linux's CUBIC, or any of ns-3's. The window stays in the socket's
/// state, in bytes, where ns-3's algorithms and trace sources expect it.
class TcpControl
{
  public:
    using State = TcpSocketState::TcpCongState_t;

    /// @param algorithm null for Linux's CUBIC
    TcpControl(Ptr<TcpSocketState> state, Ptr<TcpCongestionOps> algorithm);

    TcpWindow GetWindow() const;
    void SetWindow(const TcpWindow& window);
    void SetSize(uint32_t size);

    State GetState() const
    {
        return m_socket->m_congState;
    }

    void SetState(State state);

    /// Whether, like BBR, it sets the window itself, in recovery and after idling too.
    bool IsModelBased() const
    {
        return m_modelBased;
    }

    /// @param packets that the ACK covers
    /// @param marked whether it echoes an ECN mark
    void OnAck(uint32_t packets, bool marked, const TcpCubicLaw::Sample& sample);

    void Grow(uint32_t packets);

    /// Lowers the threshold, after a loss or a mark.
    void OnCongestion(uint32_t packetsOut);

    /// Call before a send with nothing in flight.
    void OnResume(Time idle);

    void Notify(TcpSocketState::TcpCAEvent_t event);

  private:
    Ptr<TcpSocketState> m_socket;
    Ptr<TcpCongestionOps> m_algorithm;
    bool m_modelBased;
    TcpCubicLaw m_cubic;
};

} // namespace ns3::llm

#endif // LLM_TCP_CONTROL_H
