// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_COMPAT_H
#define LLM_COMPAT_H

#include "ns3/address.h"

#include <cstdint>
#include <type_traits>

// Every difference between ns-3 releases lives here.

// Application::AssignStreams is virtual from ns-3.42, the release that added this header.
#if __has_include("ns3/application-helper.h")
#define LLM_NS3_AT_LEAST_3_42 1
#else
#define LLM_NS3_AT_LEAST_3_42 0
#endif

namespace ns3::llm
{

/// Address::Register takes a kind and a length in ns-3.48, and nothing in ns-3.37.
template <typename AnyAddress = Address>
uint8_t
RegisterAddressType([[maybe_unused]] const char* kind, [[maybe_unused]] uint8_t length)
{
    if constexpr (std::is_invocable_v<decltype(&AnyAddress::Register)>)
    {
        return AnyAddress::Register();
    }
    else
    {
        return AnyAddress::Register(kind, length);
    }
}

/// Whether TcpSocketState keeps the smoothed round trip apart from the last, as in ns-3.48.
template <typename State, typename = void>
inline constexpr bool HAS_SMOOTHED_RTT = false;
template <typename State>
inline constexpr bool HAS_SMOOTHED_RTT<State, std::void_t<decltype(&State::m_srtt)>> = true;

/// Gives a TcpSocketState the round trips where this release's congestion controls look for them.
template <typename State, typename AnyTime>
void
SetRoundTrips(State& state, const AnyTime& smoothed, [[maybe_unused]] const AnyTime& last)
{
    if constexpr (HAS_SMOOTHED_RTT<State>)
    {
        state.m_srtt = smoothed;
        state.m_lastRtt = last;
    }
    else
    {
        state.m_lastRtt = smoothed;
    }
}

/// Whether TcpSocketState has the flag without which ns-3.48's CUBIC and Reno do not grow.
template <typename State, typename = void>
inline constexpr bool HAS_WINDOW_LIMITED = false;
template <typename State>
inline constexpr bool HAS_WINDOW_LIMITED<State, std::void_t<decltype(&State::m_isCwndLimited)>> =
    true;

template <typename State>
void
SetWindowLimited([[maybe_unused]] State& state)
{
    if constexpr (HAS_WINDOW_LIMITED<State>)
    {
        state.m_isCwndLimited = true;
    }
}

/// TcpSocketBase::AddSocketTags is told in ns-3.48 whether ECN may mark the packet.
template <typename AnySocket, typename Method, typename AnyPacket>
void
CallAddSocketTags(AnySocket& socket, Method method, const AnyPacket& packet)
{
    if constexpr (std::is_invocable_v<Method, AnySocket&, AnyPacket>)
    {
        (socket.*method)(packet);
    }
    else
    {
        (socket.*method)(packet, packet->GetSize() > 0);
    }
}

} // namespace ns3::llm

#endif // LLM_COMPAT_H
