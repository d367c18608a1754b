// SPDX-License-Identifier: GPL-2.0-only

#include "llm-client-helper.h"

#include "../model/apps/client/llm-dispatcher.h"

#include "ns3/llm-client.h"
#include "ns3/llm-error.h"
#include "ns3/llm-router.h"
#include "ns3/llm-server.h"
#include "ns3/node.h"
#include "ns3/simulation-singleton.h"
#include "ns3/simulator-impl.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <vector>

namespace ns3
{

namespace
{

/// What all helpers have installed since the last Simulator::Destroy.
struct LlmInstalled
{
    uint32_t clients{0};
    uint32_t workloads{0};
};

Address
GetAddressOf(const Ptr<Application>& target)
{
    if (const auto server = DynamicCast<LlmServer>(target))
    {
        return server->GetAddress();
    }
    if (const auto router = DynamicCast<LlmRouter>(target))
    {
        return router->GetAddress();
    }
    throw LlmError("LlmClientHelper: the target must be an LlmServer or an LlmRouter");
}

bool
IsOnThisRank(const Node& node)
{
    return node.GetSystemId() == Simulator::GetSystemId() ||
           Simulator::GetImplementation()->GetInstanceTypeId().GetName() ==
               "ns3::DefaultSimulatorImpl";
}

} // namespace

LlmClientHelper::LlmClientHelper(const Address& remote)
{
    m_client.SetTypeId(LlmClient::GetTypeId());
    m_client.Set("Remote", AddressValue(remote));
}

LlmClientHelper::LlmClientHelper(Ptr<Application> target)
    : LlmClientHelper(GetAddressOf(target))
{
}

void
LlmClientHelper::SetAttribute(const std::string& name, const AttributeValue& value)
{
    if (name == "ClientId")
    {
        throw LlmError("LlmClientHelper numbers the clients itself, so ClientId cannot be set");
    }
    m_client.Set(name, value);
}

ApplicationContainer
LlmClientHelper::Install(const NodeContainer& nodes, Ptr<LlmWorkload> workload) const
{
    if (workload)
    {
        workload->Start(nodes.GetN());
    }
    auto& installed = *SimulationSingleton<LlmInstalled>::Get();
    const uint32_t firstId = installed.clients;
    installed.clients += nodes.GetN();

    const auto model = m_client.Create<LlmClient>();
    ApplicationContainer applications;
    std::vector<Ptr<LlmClient>> clients(nodes.GetN());
    for (uint32_t i = 0; i < nodes.GetN(); ++i)
    {
        if (IsOnThisRank(*nodes.Get(i)))
        {
            clients[i] = Ptr<LlmClient>(new LlmClient(*model), false);
            clients[i]->m_clientId = firstId + i;
            nodes.Get(i)->AddApplication(clients[i]);
            applications.Add(clients[i]);
        }
    }
    if (workload)
    {
        const uint32_t number = installed.workloads++;
        if (applications.GetN() > 0)
        {
            const auto dispatcher = CreateObject<LlmDispatcher>();
            dispatcher->Start(workload, std::move(clients), firstId, number);
            applications.Get(0)->AggregateObject(dispatcher);
        }
    }
    return applications;
}

bool
LlmClientHelper::IsWorkloadExhausted(const ApplicationContainer& clients)
{
    return std::all_of(clients.Begin(), clients.End(), [](const Ptr<Application>& client) {
        const auto dispatcher = client->GetObject<LlmDispatcher>();
        return !dispatcher || dispatcher->IsExhausted();
    });
}

int64_t
LlmClientHelper::AssignStreams(const ApplicationContainer& clients, int64_t stream)
{
    // By id, so that a client has the same stream however the clients are split over MPI ranks.
    int64_t used = SimulationSingleton<LlmInstalled>::Get()->clients;
    for (auto application = clients.Begin(); application != clients.End(); ++application)
    {
        if (const auto client = DynamicCast<LlmClient>(*application))
        {
            const int64_t id = client->GetClientId();
            used = std::max(used, id + client->AssignStreams(stream + id));
        }
    }
    return used;
}

} // namespace ns3
