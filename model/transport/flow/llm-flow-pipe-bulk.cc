// SPDX-License-Identifier: GPL-2.0-only

// How a FlowPipe carries a message that is too large for segments.

#include "llm-flow-network.h"
#include "llm-flow-pipe.h"

#include "ns3/llm-error.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

namespace
{

/// The share by which the time of a bulk transfer may be off without a warning.
constexpr double BULK_TOLERANCE = 0.05;

} // namespace

double
FlowPipe::GetBulkRoundTrip() const
{
    // An ACK waits for the segments after the first that it covers.
    const uint32_t segment = m_settings.segmentSize;
    return static_cast<double>(m_path.GetLatency(segment) + m_returnPath.GetLatency(0)) +
           (m_settings.delAckCount - 1.0) * m_path.GetSpacing(segment);
}

void
FlowPipe::SendBulk(FlowItem& item)
{
    item.bulk = true;
    const int64_t now = Simulator::Now().GetTimeStep();
    m_path.IsDown(now) || m_returnPath.IsDown(now) ? StallBulk(item, item.message.bytes)
                                                   : StartBulkLeg(item, item.message.bytes);
}

void
FlowPipe::StartBulkLeg(FlowItem& item, uint64_t bytes)
{
    const uint32_t segment = m_settings.segmentSize;
    const double byteTime = m_path.GetSpacing(segment) / segment;
    const double roundTrip = GetBulkRoundTrip();
    const BulkLeg leg{m_window->GetRamp(), bytes};
    auto ramp = leg.ramp;
    const double duration = ramp.Send(bytes, byteTime, roundTrip);
    if (m_window->GetSlowestAlone(bytes, byteTime, roundTrip) - duration >
        std::max(duration * BULK_TOLERANCE, MilliSeconds(1).GetDouble()))
    {
        LlmWarn("a message of over 1 MiB met a TCP window that was still small; the flow transport "
                "lets it double where TCP may leave slow start, so such messages may be too quick; "
                "use the tcp transport if they matter");
    }
    m_window->OnBulk(ramp);
    m_window->OnFluidSend(Simulator::Now().GetTimeStep());
    ContinueBulk(item, leg, static_cast<double>(bytes) / segment);
}

void
FlowPipe::ContinueBulk(FlowItem& item, const BulkLeg& leg, double segments)
{
    const int64_t now = Simulator::Now().GetTimeStep();
    const uint32_t segment = m_settings.segmentSize;
    const double spacing = m_path.GetSpacing(segment);
    const double share = segments / (static_cast<double>(leg.bytes) / segment);
    const double duration =
        FlowRamp(leg.ramp).Send(leg.bytes, spacing / segment, GetBulkRoundTrip()) * share;
    const int64_t tail =
        std::max<int64_t>(m_path.GetLatency(segment) - static_cast<int64_t>(spacing), 0);

    int64_t until = std::min(m_path.GetNextChange(now), m_returnPath.GetNextChange(now));
    for (const auto* link : m_path.links)
    {
        until = std::min(until, link->GetRateEnd());
    }
    const auto stopped = [self = Ptr<FlowPipe>(this), this, &item, leg, tail](double left) {
        const int64_t time = m_network.CatchUp();
        m_network.Check(time, m_path);
        m_window->OnFluidSend(time);
        if (left == 0)
        {
            item.bulk = false;
            ArriveThroughOutages(item, time, tail);
        }
        else if (m_path.IsDown(time) || m_returnPath.IsDown(time))
        {
            // The window has grown only by what has left.
            const uint32_t size = m_settings.segmentSize;
            const auto unsent = std::min(static_cast<uint64_t>(left * size) + 1, leg.bytes);
            auto ramp = leg.ramp;
            ramp.Send(leg.bytes - unsent, m_path.GetSpacing(size) / size, GetBulkRoundTrip());
            m_window->OnBulk(ramp);
            StallBulk(item, unsent);
        }
        else
        {
            ContinueBulk(item, leg, left);
        }
    };
    m_network.bulk.Start(&item, m_path, segment, segments, duration, until, stopped);
}

void
FlowPipe::StallBulk(FlowItem& item, uint64_t bytes)
{
    LlmWarn(
        "an outage met a message of over 1 MiB; the flow transport reopens its window by a coarse "
        "rule, so its time may be off; use the tcp transport if it matters");
    const auto retry = m_window->GetBackoff(false).FindRetry(Simulator::Now().GetTimeStep(),
                                                             m_settings.segmentSize,
                                                             m_path,
                                                             &m_returnPath);
    ScheduleAtSender(retry.time, [this, stalled = &item, bytes, retry] {
        // Stop may have ended it since, and no bulk transfer starts after that.
        if (std::none_of(m_items.begin(), m_items.end(), [&](const FlowItem& other) {
                return &other == stalled && other.bulk;
            }))
        {
            return;
        }
        if (retry.kind == FlowRetry::Kind::GIVE_UP || retry.time > m_deadline)
        {
            GiveUp();
            return;
        }
        m_network.Check(m_network.CatchUp(), m_path);
        // Segments in flight meet the outage too, and their own retry shrinks the window.
        if (m_window->GetAcked() == m_window->GetSent())
        {
            m_window->OnLoss(retry.time, retry.timeouts, m_received);
        }
        StartBulkLeg(*stalled, bytes);
    });
}

} // namespace ns3::llm
