// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_WORKLOAD_H
#define LLM_WORKLOAD_H

#include "ns3/llm-outcome.h"
#include "ns3/llm-request.h"
#include "ns3/nstime.h"
#include "ns3/object.h"

#include <cstdint>
#include <optional>
#include <string>

namespace ns3
{

/**
 * @ingroup llm-serving
 * What is asked, and when. Yields requests on demand, from its own random streams. An object
 * serves one run. Its times count from the earliest start time of its clients, and it numbers
 * those clients from 0.
 */
class LlmWorkload : public Object
{
  public:
    /// How far requests depend on the outcomes of earlier ones.
    enum class Feedback : uint8_t
    {
        NONE,        //!< Not at all; NextAfter is never called
        SAME_CLIENT, //!< An outcome affects its own client alone, as in a conversation
        ANY_CLIENT,  //!< It affects the others too, so the clients cannot be split over MPI ranks
    };

    /// @return the object TypeId
    static TypeId GetTypeId();

    /**
     * Called once, before the first request is taken. Throws LlmError on bad settings.
     * @param clients how many clients share the workload
     */
    virtual void Start(uint32_t clients) = 0;

    /// @return the next request that waits for no other, in order of sendTime; nothing at the end
    virtual std::optional<LlmRequest> Next() = 0;

    /**
     * @param stream the first random stream to use
     * @return how many streams were used
     */
    virtual int64_t AssignStreams(int64_t stream) = 0;

    /// @return after Start, which outcomes it needs
    virtual Feedback GetFeedback() const;

    /**
     * Called when the last attempt of a request has ended.
     * @param request that request
     * @param outcome how it ended
     * @param now the time on the workload's clock
     * @return the request that waited for it, if any, with a sendTime of `now` or later
     */
    virtual std::optional<LlmRequest> NextAfter(const LlmRequest& request,
                                                const LlmClientOutcome& outcome,
                                                Time now);

    /// @return after Start, one line that tells a reader what the requests are
    virtual std::string GetDescription() const;

    /// @return after Start, how many requests there will be, if that is known
    virtual std::optional<uint64_t> GetRequestCount() const;

    /// Says that the run is over. Needed only to complete the export of a run that was cut short.
    virtual void Finish();

    /**
     * A request that is due while this many are open waits for its turn, and is sent only then.
     * @return after Start, the most requests that may be open at once; 0 for no limit
     */
    virtual uint32_t GetOpenLimit() const;
};

} // namespace ns3

#endif // LLM_WORKLOAD_H
