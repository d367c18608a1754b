// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_PATH_H
#define LLM_FLOW_PATH_H

#include "llm-flow-link.h"

#include <cstdint>
#include <vector>

namespace ns3::llm
{

/// The links from one host to another. Sizes are bytes of TCP payload in one segment.
struct FlowPath
{
    static constexpr int64_t NEVER = LinkSchedule::NEVER;

    std::vector<FlowLink*> links;
    uint32_t headerBytes{0}; //!< IP and TCP
    uint32_t mtu{UINT32_MAX};
    uint32_t destination{0}; //!< Id of the node at the end

    /// The time across the idle path.
    int64_t GetLatency(uint32_t bytes) const;

    /// When a segment that enters link `hop` at `time` can be at the end, at the earliest.
    int64_t GetEarliestArrival(int64_t time, uint32_t bytes, std::size_t hop = 0) const;

    /// The time from one segment of a train to the next, on the slowest link.
    double GetSpacing(uint32_t bytes) const;

    /// Whether a link has outages or a trace.
    bool Varies() const;

    /// Whether a link is down at that time.
    bool IsDown(int64_t time) const;

    /// The first time after `time` at which a link's schedule changes, or NEVER.
    int64_t GetNextChange(int64_t time) const;

    /// When a segment sent at `time` arrives if it meets no other, be a link down or not.
    int64_t GetArrival(int64_t time, uint32_t bytes) const;

    /// The same, but NEVER if an outage takes it.
    int64_t Cross(int64_t time, uint32_t bytes) const;

    /// When the links with a trace are free for the segment after one sent at `time`.
    int64_t GetSendEnd(int64_t time, uint32_t bytes) const;

    /// See FlowLink::Check.
    void Check(int64_t now) const;
};

/// The paths of a connection, there and back.
struct FlowRoute
{
    FlowPath out;
    FlowPath back;
};

} // namespace ns3::llm

#endif // LLM_FLOW_PATH_H
