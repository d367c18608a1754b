// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_CLIENT_HELPER_H
#define LLM_CLIENT_HELPER_H

#include "ns3/application-container.h"
#include "ns3/llm-workload.h"
#include "ns3/node-container.h"
#include "ns3/object-factory.h"

#include <string>

namespace ns3
{

/**
 * @ingroup llm-serving
 * Installs an LlmClient on each node. Clients are numbered in order of installation.
 */
class LlmClientHelper
{
  public:
    /// @param remote the address of a server or router
    explicit LlmClientHelper(const Address& remote);

    /// @param target an LlmServer or LlmRouter, reached at its GetAddress()
    explicit LlmClientHelper(Ptr<Application> target);

    /**
     * Sets an attribute of the LlmClient.
     * @param name its name
     * @param value its value
     */
    void SetAttribute(const std::string& name, const AttributeValue& value);

    /**
     * @param nodes where to install
     * @param workload the requests that these clients share; with none, call LlmClient::Send
     * @return the clients
     */
    ApplicationContainer Install(const NodeContainer& nodes,
                                 Ptr<LlmWorkload> workload = nullptr) const;

    /**
     * Fixes the clients' own random streams. The workload has its own AssignStreams.
     * @param clients the clients
     * @param stream the first stream to use
     * @return how many streams were used
     */
    static int64_t AssignStreams(const ApplicationContainer& clients, int64_t stream);

    /**
     * For scripts that must stop the run themselves, because their network never falls silent.
     * @param clients everything that Install returned
     * @return whether their workloads plan no further request. If none is open either, the clients
     *         are done; ask in an Outcome callback, or after it
     */
    static bool IsWorkloadExhausted(const ApplicationContainer& clients);

  private:
    ObjectFactory m_client; //!< Makes clients
};

} // namespace ns3

#endif // LLM_CLIENT_HELPER_H
