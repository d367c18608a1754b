// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-backoff.h"

#include "../tcp/llm-tcp-round-trip.h"

#include <algorithm>

namespace ns3::llm
{

FlowRetry
FlowBackoff::FindRetry(int64_t sent,
                       uint32_t bytes,
                       const FlowPath& path,
                       const FlowPath* back) const
{
    const auto getsThrough = [&](int64_t time) {
        const int64_t arrival = path.Cross(time, bytes);
        return arrival != FlowPath::NEVER && (!back || back->Cross(arrival, 0) != FlowPath::NEVER);
    };
    const auto expire = [&](int64_t time, int64_t wait) {
        return coarse ? GetKernelTimerExpiry(TimeStep(time), TimeStep(wait)).GetTimeStep()
                      : time + wait;
    };

    int64_t time = probe > 0 ? expire(sent, probe) : sent;
    if (probe > 0 && time <= deadline && getsThrough(time))
    {
        return {FlowRetry::Kind::REPAIR, time};
    }
    int64_t wait = std::max<int64_t>(timeout, 1);
    for (uint32_t left = retries;; --left)
    {
        time = expire(time, wait);
        if (left == 0 || time > deadline)
        {
            return {FlowRetry::Kind::GIVE_UP, std::min(time, deadline)};
        }
        if (getsThrough(time))
        {
            return {FlowRetry::Kind::TIMEOUT, time, retries - left + 1};
        }
        if (retries - left >= linearRetries)
        {
            wait = std::min(2 * wait, std::max(mostTimeout, wait));
        }
    }
}

} // namespace ns3::llm
