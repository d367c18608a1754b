// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-window.h"

#include "../../common/llm-defaults.h"
#include "llm-flow-linux-window.h"
#include "llm-flow-ns3-window.h"

#include "ns3/uinteger.h"

#include <algorithm>

namespace ns3::llm
{

FlowSettings
FlowSettings::Read(bool ipv6)
{
    const auto overrides = GetTcpOverrides(ipv6);
    // Taking a copy, as a socket does, shows that a default is used.
    const auto read = [&](const std::string& name) {
        const auto found = std::find_if(overrides.begin(), overrides.end(), [&](const auto& item) {
            return item.first == name;
        });
        return found != overrides.end()
                   ? found->second->Copy()
                   : FindDefault("ns3::TcpSocket::" + name).value().Get().initialValue->Copy();
    };
    const auto count = [&](const char* name) {
        return static_cast<uint32_t>(DynamicCast<UintegerValue>(read(name))->Get());
    };
    return {GetTcpSettings(ipv6),
            DynamicCast<TimeValue>(read("ConnTimeout"))->Get().GetTimeStep(),
            std::max(count("ConnCount"), 1U) - 1,
            count("DataRetries")};
}

double
FlowRamp::Send(uint64_t bytes, double byteTime, double roundTrip)
{
    // Beyond slow start, CUBIC follows its curve, and adds at least 5% or a segment in a round.
    constexpr double CURVE_SCALE = 0.4;
    const uint64_t plateau = std::max(segments, threshold);
    double age = 0;
    double stalled = 0;
    previous = segments;
    segmentTime = static_cast<double>(segmentBytes) * byteTime;
    pathSegments = segmentTime > 0 ? roundTrip / segmentTime : 0;
    while (true)
    {
        const uint64_t window = std::min(segments, limit / segmentBytes) * segmentBytes;
        if (roundTrip <= static_cast<double>(window) * byteTime || bytes <= window)
        {
            lastSegments = bytes / segmentBytes;
            return stalled + static_cast<double>(bytes) * byteTime;
        }
        const bool atLimit = segments * segmentBytes >= limit;
        const uint64_t rounds = atLimit ? (bytes - 1) / window : 1;
        stalled += static_cast<double>(rounds) * roundTrip;
        bytes -= rounds * window;
        previous = segments;
        if (!atLimit && segments < threshold)
        {
            segments = std::min(2 * segments, threshold);
        }
        else if (!atLimit)
        {
            age += TimeStep(static_cast<uint64_t>(roundTrip)).GetSeconds();
            const uint64_t least =
                segments + std::max<uint64_t>(segments / SEGMENTS_PER_INCREASE, 1);
            const uint64_t curve = plateau + static_cast<uint64_t>(CURVE_SCALE * age * age * age);
            segments = std::max(least, std::min(curve, segments + segments / 2));
        }
    }
}

std::unique_ptr<FlowWindow>
FlowWindow::Make(const FlowSettings& settings)
{
    if (settings.profile == TcpProfile::LINUX)
    {
        return std::make_unique<FlowLinuxWindow>(settings);
    }
    return std::make_unique<FlowNs3Window>(settings);
}

FlowWindow::FlowWindow(const FlowSettings& settings)
    : m_settings(settings),
      m_segmentBytes(settings.segmentSize),
      m_limit(std::max(std::min(settings.sendBuffer, settings.receiveBuffer), settings.segmentSize))
{
}

FlowBackoff
FlowWindow::GetBackoff(bool alone) const
{
    FlowBackoff backoff;
    const bool asLinux = m_settings.profile == TcpProfile::LINUX;
    backoff.mostTimeout = Time::FromInteger(asLinux ? 120 : 60, Time::S).GetTimeStep();
    backoff.coarse = asLinux && m_settings.GetTimerExpiry(Time(), TimeStep(1)) > TimeStep(1);
    backoff.timeout = GetTimeout();
    backoff.retries = m_settings.dataRetries;
    if (asLinux)
    {
        // A lone segment may be waiting for a delayed ACK.
        const Time margin = alone ? m_settings.minRto : MilliSeconds(2);
        backoff.probe = std::min(2 * GetSmoothedRtt() + margin.GetTimeStep(), backoff.timeout);
    }
    return backoff;
}

FlowBackoff
FlowWindow::GetStreamBackoff(int64_t roundTrip) const
{
    auto backoff = GetBackoff(true);
    backoff.timeout =
        std::max(roundTrip + m_settings.rtoMargin.GetTimeStep(), m_settings.minRto.GetTimeStep());
    return backoff;
}

FlowBackoff
FlowWindow::GetSynBackoff() const
{
    auto backoff = GetBackoff(true);
    backoff.probe = 0;
    backoff.timeout = m_settings.synTimeout;
    backoff.mostTimeout = Time::FromInteger(1, Time::D).GetTimeStep();
    backoff.linearRetries =
        m_settings.profile == TcpProfile::LINUX ? m_settings.linearSynTimeouts : 0;
    backoff.retries = m_settings.synRetries + backoff.linearRetries;
    return backoff;
}

} // namespace ns3::llm
