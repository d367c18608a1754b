// SPDX-License-Identifier: GPL-2.0-only

#include "llm-settings-collector.h"

#include "../common/llm-defaults.h"
#include "../common/llm-version.h"
#include "../io/llm-attribute-text.h"
#include "../io/llm-csv-row.h"
#include "../transport/tcp/llm-tcp-settings.h"

#include "ns3/address.h"
#include "ns3/boolean.h"
#include "ns3/channel-list.h"
#include "ns3/channel.h"
#include "ns3/data-rate.h"
#include "ns3/double.h"
#include "ns3/global-value.h"
#include "ns3/mac48-address.h"
#include "ns3/net-device.h"
#include "ns3/object-ptr-container.h"
#include "ns3/point-to-point-channel.h"
#include "ns3/point-to-point-net-device.h"
#include "ns3/pointer.h"
#include "ns3/random-variable-stream.h"
#include "ns3/string.h"
#include "ns3/uinteger.h"

#include <algorithm>
#include <typeinfo>

namespace ns3::llm
{

namespace
{

constexpr size_t MAX_VALUES = 32;

template <typename T>
const T*
As(const AttributeValue& value)
{
    return typeid(value) == typeid(T) ? static_cast<const T*>(&value) : nullptr;
}

/// Not so for what numbers or addresses an object, names an output, or differs between processes.
bool
IsSetting(const TypeId::AttributeInformation& attribute, const AttributeValue& value)
{
    return attribute.supportLevel == TypeId::SupportLevel::SUPPORTED &&
           (attribute.flags != TypeId::ATTR_GET || As<PointerValue>(value)) &&
           attribute.name != "ClientId" && attribute.name != "ServerId" &&
           attribute.name != "Export" && !As<AddressValue>(value) &&
           !As<Mac48AddressValue>(value) && !As<CallbackValue>(value) &&
           !As<ObjectPtrContainerValue>(value);
}

void
AddDistinct(std::vector<std::string>& values, const std::string& value)
{
    if (values.size() <= MAX_VALUES &&
        std::find(values.begin(), values.end(), value) == values.end())
    {
        values.push_back(values.size() < MAX_VALUES ? value : "...");
    }
}

} // namespace

void
SettingsCollector::Add(const std::string& name, const std::string& value)
{
    AddDistinct(m_settings[name], value);
}

void
SettingsCollector::AddObject(const Ptr<const Object>& object)
{
    if (!object || !m_visited.insert(PeekPointer(object)).second)
    {
        return;
    }
    for (auto& reader : GetReaders(object->GetInstanceTypeId()))
    {
        if (reader.attribute.accessor->Get(PeekPointer(object), *reader.value))
        {
            const auto text = Describe(*reader.value, reader.attribute.checker);
            reader.seen = reader.seen ? reader.seen : &m_settings[reader.name];
            AddDistinct(*reader.seen, text);
        }
    }
}

void
SettingsCollector::AddNetwork()
{
    for (auto channel = ChannelList::Begin(); channel != ChannelList::End(); ++channel)
    {
        Add("channels", (*channel)->GetInstanceTypeId().GetName());
        AddObject(*channel);
        // Other devices have hundreds of attributes; of those, the changed defaults are recorded.
        if (const auto link = DynamicCast<PointToPointChannel>(*channel))
        {
            for (size_t i = 0; i < link->GetNDevices(); ++i)
            {
                AddObject(link->GetDevice(i));
            }
        }
    }
}

void
SettingsCollector::AddEnvironment()
{
    Add("llm_serving_version", GetModuleVersion());
    Add("ns3_version", GetNs3Version());
    for (const auto& [name, value] : DescribeTcpSettings())
    {
        if (!IsUnused(*FindDefault(name)->Get().initialValue))
        {
            Add(name, value);
        }
    }
    for (auto global = GlobalValue::Begin(); global != GlobalValue::End(); ++global)
    {
        StringValue value;
        (*global)->GetValue(value);
        Add((*global)->GetName(), value.Get());
    }
    for (const auto& setDefault : ListSetDefaults())
    {
        const auto attribute = setDefault.Get();
        if (!IsUnused(*attribute.initialValue) && IsSetting(attribute, *attribute.initialValue) &&
            m_settings.count(setDefault.GetName()) == 0)
        {
            Add(setDefault.GetName(), Describe(*attribute.initialValue, attribute.checker));
        }
    }
}

std::vector<SettingsCollector::Reader>&
SettingsCollector::GetReaders(TypeId type)
{
    const auto [entry, isNew] = m_readers.try_emplace(type);
    for (; isNew && type.HasParent(); type = type.GetParent())
    {
        for (size_t i = 0; i < type.GetAttributeN(); ++i)
        {
            const auto attribute = type.GetAttribute(i);
            const auto value = attribute.checker->Create();
            if (value && attribute.accessor->HasGetter() && IsSetting(attribute, *value))
            {
                entry->second.push_back({type.GetAttributeFullName(i), attribute, value, nullptr});
            }
        }
    }
    return entry->second;
}

std::string
SettingsCollector::Describe(const AttributeValue& value, const Ptr<const AttributeChecker>& checker)
{
    // ns-3's own text rounds to six digits, shows a pointer as an address, and is slow.
    if (const auto* count = As<UintegerValue>(value))
    {
        return std::to_string(count->Get());
    }
    if (const auto* time = As<TimeValue>(value))
    {
        return FormatNumber(time->Get().GetDouble() / Seconds(1).GetDouble()) + "s";
    }
    if (const auto* number = As<DoubleValue>(value))
    {
        return FormatNumber(number->Get());
    }
    if (const auto* text = As<StringValue>(value))
    {
        return text->Get();
    }
    if (const auto* rate = As<DataRateValue>(value))
    {
        return std::to_string(rate->Get().GetBitRate()) + "bps";
    }
    if (const auto* pointer = As<PointerValue>(value))
    {
        return DescribeObject(pointer->GetObject());
    }
    return value.SerializeToString(checker);
}

std::string
SettingsCollector::DescribeObject(const Ptr<const Object>& object)
{
    if (!object)
    {
        return "";
    }
    const TypeId type = object->GetInstanceTypeId();
    if (!DynamicCast<const RandomVariableStream>(object))
    {
        AddObject(object);
        return type.GetName();
    }
    // A random variable means something only where it is used, so it is spelt out there.
    std::string attributes;
    for (auto& reader : GetReaders(type))
    {
        if (reader.attribute.name != "Stream" &&
            reader.attribute.accessor->Get(PeekPointer(object), *reader.value))
        {
            attributes += (attributes.empty() ? "" : "|") + reader.attribute.name + "=" +
                          Describe(*reader.value, reader.attribute.checker);
        }
    }
    return type.GetName() + "[" + attributes + "]";
}

} // namespace ns3::llm
