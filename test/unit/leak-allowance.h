// SPDX-License-Identifier: GPL-2.0-only

#ifndef LEAK_ALLOWANCE_H
#define LEAK_ALLOWANCE_H

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

/// For tests that throw out of Simulator::Run, where ns-3 never frees the event that was running.
/// What is allocated while this lives is not reported as a leak.
struct LeakAllowance
{
#ifdef __SANITIZE_ADDRESS__
    __lsan::ScopedDisabler disabler;
#endif
};

#endif // LEAK_ALLOWANCE_H
