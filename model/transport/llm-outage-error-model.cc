// SPDX-License-Identifier: GPL-2.0-only

#include "llm-outage-error-model.h"

#include "ns3/llm-error.h"
#include "ns3/packet.h"
#include "ns3/pointer.h"
#include "ns3/simulator.h"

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

Ptr<LlmOutageErrorModel>
LlmOutageErrorModel::Find(Ptr<NetDevice> device)
{
    PointerValue current;
    device->GetAttributeFailSafe("ReceiveErrorModel", current);
    return current.Get<LlmOutageErrorModel>();
}

Ptr<LlmOutageErrorModel>
LlmOutageErrorModel::Install(Ptr<NetDevice> device)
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
    return model;
}

bool
LlmOutageErrorModel::LosesAtRandom() const
{
    return m_earlier || (m_schedule.GetTrace() && m_schedule.GetTrace()->HasLoss());
}

UniformRandomVariable&
LlmOutageErrorModel::GetRandom()
{
    if (!m_random)
    {
        m_random = CreateObject<UniformRandomVariable>();
    }
    return *m_random;
}

void
LlmOutageErrorModel::SetStream(int64_t stream)
{
    GetRandom().SetStream(stream);
}

bool
LlmOutageErrorModel::DoCorrupt(Ptr<Packet> packet)
{
    const auto state = m_schedule.GetState(Simulator::Now().GetTimeStep());
    return state.down || (state.loss > 0 && GetRandom().GetValue() < state.loss) ||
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
