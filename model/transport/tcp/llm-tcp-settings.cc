// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-settings.h"

#include "../../common/llm-defaults.h"

#include "ns3/double.h"
#include "ns3/tcp-socket-base.h"
#include "ns3/uinteger.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

AttributeDefault
FindSocketDefault(const std::string& name)
{
    const auto inherited = FindDefault(TcpSocket::GetTypeId().GetName() + "::" + name);
    return inherited ? *inherited
                     : FindDefault(TcpSocketBase::GetTypeId().GetName() + "::" + name).value();
}

TcpOverrides
GetPreferred(bool ipv6)
{
    const Time minRto = MilliSeconds(200);
    const Time chosenRto =
        DynamicCast<const TimeValue>(FindSocketDefault("MinRto").Get().initialValue)->Get();
    const auto buffer = Create<UintegerValue>(1 << 20);
    return {
        {"SegmentSize", Create<UintegerValue>(ipv6 ? 1428 : 1448)},
        {"SndBufSize", buffer},
        {"RcvBufSize", buffer},
        {"DelAckTimeout", Create<TimeValue>(MilliSeconds(40))},
        {"MinRto", Create<TimeValue>(minRto)},
        // The timeout becomes Linux's, the mean round trip plus MinRto or more. Without that
        // margin, a delayed acknowledgement on a long path would pass for a loss.
        {"ClockGranularity", Create<TimeValue>(Min(minRto, chosenRto))},
        {"ConnTimeout", Create<TimeValue>(Seconds(1))},
        {"DataRetries", Create<UintegerValue>(15)},
        // Each packet scans the node's sockets, those in TIME_WAIT included.
        {"MaxSegLifetime", Create<DoubleValue>(1)},
    };
}

Ptr<const AttributeValue>
GetValue(const TcpOverrides& overrides, const std::string& name)
{
    const auto found = std::find_if(overrides.begin(), overrides.end(), [&](const auto& item) {
        return item.first == name;
    });
    return found != overrides.end() ? found->second : FindSocketDefault(name).Get().initialValue;
}

} // namespace

TcpOverrides
GetTcpOverrides(bool ipv6)
{
    auto overrides = GetPreferred(ipv6);
    overrides.erase(
        std::remove_if(overrides.begin(),
                       overrides.end(),
                       [](const auto& item) { return FindSocketDefault(item.first).IsChosen(); }),
        overrides.end());
    return overrides;
}

TcpSettings
GetTcpSettings(bool ipv6)
{
    const auto overrides = GetTcpOverrides(ipv6);
    // Taking a copy, as a socket does, shows that a default is used.
    const auto count = [&](const char* name) {
        return static_cast<uint32_t>(
            DynamicCast<UintegerValue>(GetValue(overrides, name)->Copy())->Get());
    };
    const auto time = [&](const char* name) {
        return DynamicCast<TimeValue>(GetValue(overrides, name)->Copy())->Get();
    };
    return {count("SegmentSize"),
            count("InitialCwnd"),
            count("SndBufSize"),
            count("RcvBufSize"),
            count("DelAckCount"),
            time("DelAckTimeout"),
            DynamicCast<const TimeValue>(GetValue(overrides, "MinRto"))->Get()};
}

std::vector<std::pair<std::string, std::string>>
DescribeTcpSettings()
{
    const auto overrides = GetTcpOverrides(false);
    std::vector<std::pair<std::string, std::string>> settings;
    for (const auto& item : GetPreferred(false))
    {
        const auto attribute = FindSocketDefault(item.first);
        settings.emplace_back(
            attribute.GetName(),
            GetValue(overrides, item.first)->SerializeToString(attribute.Get().checker));
    }
    return settings;
}

} // namespace ns3::llm
