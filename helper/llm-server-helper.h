// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SERVER_HELPER_H
#define LLM_SERVER_HELPER_H

#include "ns3/application-container.h"
#include "ns3/node-container.h"
#include "ns3/object-factory.h"

#include <string>
#include <utility>

namespace ns3
{

/**
 * @ingroup llm-serving
 * Installs an LlmServer with an engine of its own on each node. Servers are numbered in order of
 * installation. What is not chosen here comes from the attribute defaults.
 */
class LlmServerHelper
{
  public:
    LlmServerHelper();

    /**
     * Sets an attribute of the LlmServer.
     * @param name its name
     * @param value its value
     */
    void SetAttribute(const std::string& name, const AttributeValue& value);

    /**
     * Sets an attribute of the LlmEngine.
     * @param name its name
     * @param value its value
     */
    void SetEngineAttribute(const std::string& name, const AttributeValue& value);

    /**
     * Sets an attribute of the LlmKvCache.
     * @param name its name
     * @param value its value
     */
    void SetKvCacheAttribute(const std::string& name, const AttributeValue& value);

    /**
     * Chooses the batching policy.
     * @param type static, dynamic, continuous, chunked, prefill-first or a TypeId name
     * @param args names and values of its attributes
     */
    template <typename... Args>
    void SetScheduler(const std::string& type, Args&&... args)
    {
        m_scheduler = ObjectFactory(FindScheduler(type).GetName(), std::forward<Args>(args)...);
    }

    /**
     * Chooses who is next in line.
     * @param type fcfs, priority, shortest, fair or a TypeId name
     * @param args names and values of its attributes
     */
    template <typename... Args>
    void SetQueueOrder(const std::string& type, Args&&... args)
    {
        m_queueOrder = ObjectFactory(FindQueueOrder(type).GetName(), std::forward<Args>(args)...);
    }

    /**
     * Chooses the cost model.
     * @param type linear, gpu or a TypeId name
     * @param args names and values of its attributes
     */
    template <typename... Args>
    void SetCostModel(const std::string& type, Args&&... args)
    {
        m_costModel = ObjectFactory(FindCostModel(type).GetName(), std::forward<Args>(args)...);
    }

    /**
     * @param nodes where to install
     * @return the servers
     */
    ApplicationContainer Install(const NodeContainer& nodes) const;

  private:
    /**
     * @param type a short name or a TypeId name
     * @return the type; throws LlmError if there is no such
     * @{
     */
    static TypeId FindScheduler(const std::string& type);
    static TypeId FindQueueOrder(const std::string& type);
    static TypeId FindCostModel(const std::string& type);
    /** @} */

    ObjectFactory m_server;     //!< Makes servers
    ObjectFactory m_engine;     //!< Makes engines
    ObjectFactory m_kvCache;    //!< Makes their memory
    ObjectFactory m_scheduler;  //!< Makes schedulers, if chosen
    ObjectFactory m_queueOrder; //!< Makes queue orders, if chosen
    ObjectFactory m_costModel;  //!< Makes cost models, if chosen
};

} // namespace ns3

#endif // LLM_SERVER_HELPER_H
