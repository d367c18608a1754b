// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINK_SCHEDULE_H
#define LLM_LINK_SCHEDULE_H

#include "llm-link-trace.h"

#include "ns3/net-device.h"

#include <cstdint>
#include <map>
#include <memory>

namespace ns3::llm
{

/// What is known in advance of the direction of a link that ends at one device: its outages, and a
/// trace of its rate, delay and loss. It only answers questions, and so takes no events. Times are
/// ns-3 time steps.
///
/// A packet leaves at the rates of the time that it takes (LinkTrace::GetSendEnd), has the delay of
/// the moment when it has left, overtakes no other, and meets the loss or outage of its arrival.
class LinkSchedule
{
  public:
    static constexpr int64_t NEVER = LinkTrace::NEVER;

    /// That of the packets that `receiver` gets, or null. It lives as long as the device's
    /// ReceiveErrorModel, and a script may add outages to it during the run.
    static const LinkSchedule* Find(Ptr<NetDevice> receiver);

    /// The link is down from `start` until just before `end`. Outages may overlap.
    void AddOutage(int64_t start, int64_t end);

    void SetTrace(std::shared_ptr<const LinkTrace> trace);

    /// Null if there are only outages. With a trace, the sender's DataRate and the channel's Delay
    /// change with each real packet: read the state instead.
    const LinkTrace* GetTrace() const
    {
        return m_trace.get();
    }

    LinkState GetState(int64_t time) const;

    /// The first time after `time` at which the state may differ, or NEVER.
    int64_t GetNextChange(int64_t time) const;

  private:
    std::map<int64_t, int64_t> m_outages; //!< From start to end; no two touch
    std::shared_ptr<const LinkTrace> m_trace;
};

} // namespace ns3::llm

#endif // LLM_LINK_SCHEDULE_H
