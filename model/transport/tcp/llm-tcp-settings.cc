// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-settings.h"

#include "ns3/double.h"
#include "ns3/tcp-socket-base.h"
#include "ns3/uinteger.h"

#include <algorithm>

namespace ns3::llm
{

namespace
{

TypeId::AttributeInformation
FindAttribute(const std::string& name)
{
    TypeId::AttributeInformation attribute;
    TcpSocketBase::GetTypeId().LookupAttributeByName(name, &attribute);
    return attribute;
}

bool
WasSet(const TypeId::AttributeInformation& attribute)
{
    return attribute.initialValue != attribute.originalInitialValue;
}

bool
WasChanged(const TypeId::AttributeInformation& attribute)
{
    return WasSet(attribute) &&
           attribute.initialValue->SerializeToString(attribute.checker) !=
               attribute.originalInitialValue->SerializeToString(attribute.checker);
}

/// A file saved by ConfigStore sets every default. Loading it must repeat the run that saved it.
bool
WereAllSet()
{
    const auto witness = FindAttribute("PersistTimeout");
    return WasSet(witness) && !WasChanged(witness);
}

bool
WasChosen(const std::string& name)
{
    const auto attribute = FindAttribute(name);
    return WasSet(attribute) && (WasChanged(attribute) || !WereAllSet());
}

TcpOverrides
GetPreferred(bool ipv6)
{
    const Time minRto = MilliSeconds(200);
    const Time chosenRto =
        DynamicCast<const TimeValue>(FindAttribute("MinRto").initialValue)->Get();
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
    return found != overrides.end() ? found->second : FindAttribute(name).initialValue;
}

} // namespace

TcpOverrides
GetTcpOverrides(bool ipv6)
{
    auto overrides = GetPreferred(ipv6);
    overrides.erase(std::remove_if(overrides.begin(),
                                   overrides.end(),
                                   [](const auto& item) { return WasChosen(item.first); }),
                    overrides.end());
    return overrides;
}

TcpSettings
GetTcpSettings(bool ipv6)
{
    const auto overrides = GetTcpOverrides(ipv6);
    const auto count = [&](const char* name) {
        return static_cast<uint32_t>(
            DynamicCast<const UintegerValue>(GetValue(overrides, name))->Get());
    };
    const auto time = [&](const char* name) {
        return DynamicCast<const TimeValue>(GetValue(overrides, name))->Get();
    };
    return {count("SegmentSize"),
            count("InitialCwnd"),
            count("SndBufSize"),
            count("RcvBufSize"),
            count("DelAckCount"),
            time("DelAckTimeout"),
            time("MinRto")};
}

std::vector<std::pair<std::string, std::string>>
DescribeTcpSettings()
{
    const auto overrides = GetTcpOverrides(false);
    std::vector<std::pair<std::string, std::string>> settings;
    for (const auto& item : GetPreferred(false))
    {
        const std::string& name = item.first;
        TypeId::AttributeInformation inherited;
        const TypeId owner = TcpSocket::GetTypeId().LookupAttributeByName(name, &inherited)
                                 ? TcpSocket::GetTypeId()
                                 : TcpSocketBase::GetTypeId();
        settings.emplace_back(
            owner.GetName() + "::" + name,
            GetValue(overrides, name)->SerializeToString(FindAttribute(name).checker));
    }
    return settings;
}

} // namespace ns3::llm
