// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_JOB_H
#define LLM_JOB_H

#include "../common/llm-pool.h"
#include "../common/llm-token-times.h"
#include "llm-kv-cache.h"

#include "ns3/llm-outcome.h"
#include "ns3/llm-sequence.h"

#include <boost/intrusive/list_hook.hpp>
#include <memory>

namespace ns3::llm
{

struct Job;
using JobList = PooledList<Job>;

/// Takes the reply of one job. It may call the engine from inside any callback.
class ReplySink
{
  public:
    virtual ~ReplySink() = default;

    /// As the job's Delivery says.
    virtual void OnTokens(Job& job, uint32_t count) = 0;

    /// A PREFILL job has made its token, and keeps its memory until it is ended.
    virtual void OnPrefilled(Job& job) = 0;

    /// A DECODE job has a seat and memory, and is parked until it is resumed.
    virtual void OnParked(Job& job) = 0;

    /// The last call, after which the job is gone.
    virtual void OnEnd(Job& job) = 0;
};

/// What an engine is asked to do.
struct JobOrder
{
    /// Which tokens the sink hears of before the end.
    enum class Delivery : uint8_t
    {
        NONE,
        FIRST, //!< The rest are recorded in Job::later
        ALL,
    };

    enum class Role : uint8_t
    {
        WHOLE,
        PREFILL, //!< Stops after the first token
        DECODE,  //!< The prompt's KV cache comes from elsewhere
    };

    std::shared_ptr<const LlmRequest> request;
    ReplySink* sink{nullptr};
    Delivery delivery{Delivery::NONE};
    Role role{Role::WHOLE};
    bool firstTokenFromPrefill{false};
    std::optional<uint32_t> server;
};

/// All that an engine knows of a request.
struct Job final : LlmSequence, JobOrder
{
    enum class Place : uint8_t
    {
        UNSEEN, //!< Arrived after the next step was planned
        WAITING,
        PARKED,  //!< Seated, and its KV cache is on the way
        FETCHED, //!< Seated, and about to run
        RUNNING,
        LEAVING, //!< Finished, and still seated
        KEEPING, //!< Finished, and holds memory alone
        NOWHERE,
    };

    uint32_t GetGeneratedTokens() const override
    {
        return generated + (cruiseClock ? *cruiseClock - cruiseSince : 0);
    }

    uint32_t GetPendingTokens() const override
    {
        return promptTokens + generated - computed;
    }

    bool IsDecoding() const override
    {
        return decoding;
    }

    bool IsFinished() const
    {
        return generated == target;
    }

    Place place{Place::NOWHERE};
    bool ended{false}; //!< Whether its outcome has been reported
    bool decoding{false};
    bool released{false}; //!< Whether any token has left
    bool grantPublished{false};
    uint32_t target{0}; //!< Tokens to make
    uint32_t generated{0};
    uint32_t computed{0};     //!< Tokens whose KV exists
    uint32_t grant{0};        //!< Tokens that it computes in this step
    uint32_t queuedBlocks{0}; //!< What admission will take, while it waits
    uint64_t admission{0};    //!< Orders the running jobs

    /// While it is in the Cruise, its counts and blocks are those of the tick `cruiseSince`.
    const uint64_t* cruiseClock{nullptr};
    uint64_t cruiseSince{0};

    KvHolding memory;
    std::shared_ptr<TokenTimes> later;
    LlmServerOutcome outcome;
    boost::intrusive::list_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>
        queueHook;
    JobList::iterator self;
};

} // namespace ns3::llm

#endif // LLM_JOB_H
