// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_BACKOFF_H
#define LLM_FLOW_BACKOFF_H

#include "llm-flow-path.h"

#include <cstdint>

namespace ns3::llm
{

/// How a sender's attempts to get through an outage end.
struct FlowRetry
{
    enum class Kind : uint8_t
    {
        REPAIR,  //!< It learns of the loss from an ACK, and keeps most of its window
        TIMEOUT, //!< It starts again from one segment
        GIVE_UP,
    };

    Kind kind{Kind::TIMEOUT};
    int64_t time{FlowPath::NEVER};
    uint32_t timeouts{0}; //!< With TIMEOUT: how many in a row
};

/// TCP's retransmission timer. Outages are known in advance, so the attempts that fail need no
/// events. Times are ns-3 time steps.
struct FlowBackoff
{
    int64_t probe{0}; //!< The wait for a tail-loss probe, before the first timeout; 0 for none
    int64_t timeout{0};
    uint32_t retries{0};
    uint32_t linearRetries{0}; //!< Those of them that do not double the timeout
    int64_t mostTimeout{0};
    bool coarse{false}; //!< Whether timers fire only at the ticks of Linux's timer wheel
    int64_t deadline{FlowPath::NEVER}; //!< It gives up then, whatever retries are left

    /// The first retransmission of a lost segment that gets through.
    /// @param back if not null, the ACK must get through too
    FlowRetry FindRetry(int64_t sent,
                        uint32_t bytes,
                        const FlowPath& path,
                        const FlowPath* back) const;
};

} // namespace ns3::llm

#endif // LLM_FLOW_BACKOFF_H
