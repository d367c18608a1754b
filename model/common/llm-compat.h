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

} // namespace ns3::llm

#endif // LLM_COMPAT_H
