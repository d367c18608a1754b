// SPDX-License-Identifier: GPL-2.0-only

#include "llm-outage-error-model.h"

#include "ns3/llm-error.h"
#include "ns3/packet.h"
#include "ns3/pointer.h"
#include "ns3/simulator.h"

#include <algorithm>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmOutageErrorModel);

TypeId
LlmOutageErrorModel::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmOutageErrorModel").SetParent<ErrorModel>().SetGroupName("LlmServing");
    return tid;
}

void
LlmOutageErrorModel::Add(Ptr<NetDevice> device, Time start, Time end)
{
    PointerValue current;
    if (!device->GetAttributeFailSafe("ReceiveErrorModel", current))
    {
        throw LlmError("an outage needs a device with a ReceiveErrorModel, not a " +
                       device->GetInstanceTypeId().GetName());
    }
    auto model = current.Get<LlmOutageErrorModel>();
    if (!model)
    {
        model = CreateObject<LlmOutageErrorModel>();
        model->m_earlier = current.Get<ErrorModel>();
        device->SetAttribute("ReceiveErrorModel", PointerValue(model));
    }
    model->m_outages.emplace_back(start, end);
}

bool
LlmOutageErrorModel::DoCorrupt(Ptr<Packet> packet)
{
    const Time now = Simulator::Now();
    return std::any_of(
               m_outages.begin(),
               m_outages.end(),
               [&](const auto& outage) { return outage.first <= now && now < outage.second; }) ||
           (m_earlier && m_earlier->IsCorrupt(packet));
}

void
LlmOutageErrorModel::DoReset()
{
    if (m_earlier)
    {
        m_earlier->Reset();
    }
}

} // namespace ns3
