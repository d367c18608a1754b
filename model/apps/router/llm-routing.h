// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ROUTING_H
#define LLM_ROUTING_H

#include "ns3/llm-request.h"
#include "ns3/object.h"

#include <cstdint>
#include <vector>

namespace ns3
{

/**
 * @ingroup llm-serving
 * How a router picks a server. A subclass needs only Choose.
 */
class LlmRouting : public Object
{
  public:
    /// A server that the router takes to be up.
    struct Candidate
    {
        uint32_t server{0};   //!< Its position among the router's servers of this kind
        uint32_t requests{0}; //!< The router's own open requests there, plus others last reported
    };

    /// @return the object TypeId
    static TypeId GetTypeId();

    /**
     * @param request the request; a real router would not know its outputTokens
     * @param candidates at least one, in order of position
     * @return an index into the candidates
     */
    virtual std::size_t Choose(const LlmRequest& request,
                               const std::vector<Candidate>& candidates) = 0;

    /**
     * @param stream the first random stream to use
     * @return how many streams were used
     */
    virtual int64_t AssignStreams(int64_t stream);
};

} // namespace ns3

#endif // LLM_ROUTING_H
