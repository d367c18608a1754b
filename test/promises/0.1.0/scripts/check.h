// SPDX-License-Identifier: GPL-2.0-only

#ifndef PROMISES_CHECK_H
#define PROMISES_CHECK_H

#include "ns3/core-module.h"
#include "ns3/llm-error.h"

#include <cmath>
#include <cstdlib>
#include <iostream>

#define CHECK(...) ::Require(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

inline void
Require(bool holds, const char* text, int line)
{
    if (!holds)
    {
        std::cerr << "line " << line << ": not so: " << text << '\n';
        std::exit(1);
    }
}

inline bool
IsNear(double actual, double expected, double tolerance = 1e-6)
{
    return std::abs(actual - expected) <= tolerance;
}

template <typename Action>
bool
IsRefused(Action action)
{
    try
    {
        action();
    }
    catch (const ns3::LlmError& error)
    {
        const std::runtime_error& base = error;
        return *base.what() != '\0';
    }
    return false;
}

/// Signature is the source's documented typedef. ns-3 aborts if the source has another.
template <typename Signature>
void
Listen(ns3::Ptr<ns3::Object> object, const std::string& source, Signature listener)
{
    CHECK(object->TraceConnectWithoutContext(source, ns3::MakeCallback(listener)));
}

#endif // PROMISES_CHECK_H
