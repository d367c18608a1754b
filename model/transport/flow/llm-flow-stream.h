// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_FLOW_STREAM_H
#define LLM_FLOW_STREAM_H

#include "../llm-token-passage.h"
#include "llm-flow-backoff.h"

#include <cstdint>
#include <memory>

namespace ns3::llm
{

/// When the chunks of a streamed reply arrive, if links change or the window may hold some back.
/// That depends only on
/// when they were sent and on the links' schedules, so a copy gives the same times at any later
/// moment. Times are ns-3 time steps.
class FlowStreamClock
{
  public:
    /// The stream and its sender, as they are at the first chunk.
    struct Start
    {
        const FlowPath* path{nullptr};
        const FlowPath* back{nullptr};
        FlowBackoff backoff;
        int64_t time{0};
        int64_t delay{0}; //!< Of every chunk, until a link changes
        int64_t wait{0};  //!< The part of that spent behind other traffic
        int64_t roundTrip{0};
        uint64_t window{0};    //!< In packets
        uint32_t headBytes{0}; //!< The size that `delay` is for
        uint32_t tokenBytes{0};
        uint32_t segmentBytes{0};
        bool countsPackets{false}; //!< Whether a short packet takes as much window as a full one
    };

    explicit FlowStreamClock(const Start& start);

    /// When a chunk arrives, or NEVER. Calls come in order of time.
    int64_t Pass(int64_t sent);

    /// The same for all chunks of a record that were sent before `before`.
    TokenTimes Pass(const TokenTimes& sent, int64_t before);

    /// When the sender gives up, once a chunk has failed to arrive; else NEVER.
    int64_t GetGiveUpTime() const
    {
        return m_giveUp;
    }

  private:
    /// Whether no link is down or changes from the start until a chunk sent then has arrived.
    bool IsSteadyUntil(int64_t sent) const;

    /// When the window lets a chunk go, while it opens at the start or after a loss.
    /// @param joins whether it shares a packet with the last
    int64_t WaitForWindow(int64_t time, bool joins);

    void StartRounds(int64_t time, uint64_t packets);

    /// Repairs the loss of a chunk by the chunks that follow it, a probe or the timer.
    FlowRetry FindRetry(int64_t lost) const;

    Start m_start;
    int64_t m_lastSent;
    int64_t m_gap{0}; //!< Between recent chunks; 0 until known
    int64_t m_freeAt; //!< The last chunk has then left
    int64_t m_lastArrival{0};
    int64_t m_giveUp{FlowPath::NEVER};

    int64_t m_roundStart{0}; //!< Of the present round trip of slow start
    int64_t m_roundBytes{0}; //!< Its window; 0 when no chunk waits for one
    int64_t m_room{0};
    bool m_recovering{false};
};

/// The hops of a record of tokens, up to and including one that has a clock.
class FlowPassage : public TokenPassage
{
  public:
    /// @param earlier may be null
    /// @param delay of the steady hops between `earlier` and this one
    /// @param clock as it is after the reply's first chunk
    FlowPassage(std::shared_ptr<const TokenPassage> earlier,
                int64_t delay,
                const FlowStreamClock& clock);

    TokenTimes Carry(const TokenTimes& made) const override;

    /// When the chunks of the server's record enter this hop.
    TokenTimes GetEntries(const TokenTimes& made) const;

  private:
    std::shared_ptr<const TokenPassage> m_earlier;
    int64_t m_delay;
    FlowStreamClock m_clock;
};

} // namespace ns3::llm

#endif // LLM_FLOW_STREAM_H
