// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_JOB_H
#define LLM_JOB_H

#include "ns3/llm-outcome.h"
#include "ns3/llm-request.h"
#include "ns3/llm-sequence.h"

#include <cstdint>
#include <memory>
#include <optional>

namespace ns3
{

/**
 * @ingroup llm-serving
 * A request inside an engine, as the one who submitted it sees it. It is the handle for
 * LlmEngine::Resume and LlmEngine::Withdraw, and is valid until LlmJobSink::OnEnd returns.
 */
class LlmJob : public LlmSequence
{
  public:
    /// @return what was asked
    virtual const LlmRequest& GetRequest() const = 0;

    /// @return what has become of it so far
    virtual const LlmServerOutcome& GetOutcome() const = 0;

    /// @return the value of GetGeneratedTokens at which it is finished
    virtual uint32_t GetTargetTokens() const = 0;

    /// @return for the module's own transports, under Delivery::FIRST: a live record of the tokens
    ///         after the first; null if there are none
    virtual std::shared_ptr<const llm::TokenTimes> GetLaterTokens() const = 0;
};

/**
 * @ingroup llm-serving
 * Hears what becomes of a job, and must outlive it. It may call the engine from any callback.
 */
class LlmJobSink
{
  public:
    virtual ~LlmJobSink() = default;

    /**
     * Tokens have been released, and the submission's Delivery asks for them.
     * @param job the job
     * @param count how many
     */
    virtual void OnTokens(LlmJob& job, uint32_t count)
    {
    }

    /// @param job submitted with awaitKv, it now has room for its KV cache and waits for Resume
    virtual void OnAwaitingKv(LlmJob& job)
    {
    }

    /// @param job submitted with holdKv, it is finished and keeps its KV cache until Withdraw
    virtual void OnHoldingKv(LlmJob& job)
    {
    }

    /// @param job the job, which has its outcome; called exactly once, and last
    virtual void OnEnd(LlmJob& job) = 0;
};

/**
 * @ingroup llm-serving
 * What an engine is asked to do. A prefill server submits with a tokenLimit of 1 and holdKv, and a
 * decode server with awaitKv.
 */
struct LlmSubmission
{
    /// Which tokens the sink hears of. None is heard of under a policy that holds replies.
    enum class Delivery : uint8_t
    {
        DISCARD, //!< None, and they are no part of the reply: the outcome has no first token
        NONE,    //!< None
        FIRST,   //!< Those of the first step that yields any
        ALL,     //!< Those of every step, which is slower
    };

    std::shared_ptr<const LlmRequest> request; //!< What is asked
    LlmJobSink* sink{nullptr};                 //!< May be null, but for awaitKv and holdKv
    Delivery delivery{Delivery::NONE};         //!< What the sink hears of
    uint32_t tokensBefore{0};                  //!< Tokens of the reply that were made elsewhere
    uint32_t tokenLimit{0};                    //!< If not 0, it stops at this token of the reply
    bool awaitKv{false};                       //!< The prompt's KV cache comes from elsewhere
    bool holdKv{false};                        //!< Somebody else will fetch its KV cache
    std::optional<uint32_t> server;            //!< Copied to the outcome
    std::optional<uint32_t> prefillServer;     //!< Copied to the outcome
};

} // namespace ns3

#endif // LLM_JOB_H
