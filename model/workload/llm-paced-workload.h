// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_PACED_WORKLOAD_H
#define LLM_PACED_WORKLOAD_H

#include "ns3/llm-workload.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace ns3
{

namespace llm
{
class Feed;
struct Pacing;
class Streams;
} // namespace llm

/**
 * @ingroup llm-serving
 * What LlmSyntheticWorkload and LlmTraceWorkload share: the arrival patterns, the closed loop, the
 * limits on a run and the export. Set the attributes before LlmClientHelper::Install.
 *
 * An attribute that is a variable takes a constant ("512", "2s", UintegerValue, TimeValue) or an
 * ns-3 random variable (text or PointerValue). A random time is in seconds.
 */
class LlmPacedWorkload : public LlmWorkload
{
  public:
    /// @return the object TypeId
    static TypeId GetTypeId();

    ~LlmPacedWorkload() override;

    void Start(uint32_t clients) override;
    std::optional<LlmRequest> Next() override;
    int64_t AssignStreams(int64_t stream) override;
    Feedback GetFeedback() const override;
    uint32_t GetOpenLimit() const override;
    std::optional<LlmRequest> NextAfter(const LlmRequest& request,
                                        const LlmClientOutcome& outcome,
                                        Time now) override;
    std::string GetDescription() const override;
    std::optional<uint64_t> GetRequestCount() const override;
    void Finish() override;

  protected:
    void DoDispose() override;

  private:
    friend class LlmSyntheticWorkload;
    friend class LlmTraceWorkload;

    LlmPacedWorkload();

    /**
     * Adds the sources of requests to the feed.
     * @param feed the feed
     * @param clients how many clients share the workload
     * @return the description
     */
    virtual std::string AddSources(llm::Feed& feed, uint32_t clients) = 0;

    /// @return the feed; throws LlmError before Start
    llm::Feed& GetFeed() const;

    std::unique_ptr<llm::Pacing> m_pacing;   //!< The attributes
    std::unique_ptr<llm::Streams> m_streams; //!< Every random variable in use
    std::unique_ptr<llm::Feed> m_feed;       //!< Yields the requests, from Start on
    std::string m_description;               //!< Made by Start
};

} // namespace ns3

#endif // LLM_PACED_WORKLOAD_H
