// SPDX-License-Identifier: GPL-2.0-only

#include "llm-transport.h"

#include "ns3/object-factory.h"

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmTransport);

TypeId
LlmTransport::GetTypeId()
{
    static TypeId tid = TypeId("ns3::LlmTransport").SetParent<Object>().SetGroupName("LlmServing");
    return tid;
}

Ptr<LlmTransport>
LlmTransport::Create(TypeId type, Ptr<Node> node)
{
    ObjectFactory factory;
    factory.SetTypeId(type);
    auto transport = factory.Create<LlmTransport>();
    transport->m_node = node;
    return transport;
}

bool
LlmTransport::IsSelfContained() const
{
    return false;
}

void
LlmTransport::DoDispose()
{
    m_node = nullptr;
    Object::DoDispose();
}

} // namespace ns3
