// SPDX-License-Identifier: GPL-2.0-only

#include "llm-reply.h"

#include "../../transport/llm-token-passage.h"

#include "ns3/simulator.h"

#include <cmath>

namespace ns3::llm
{

namespace
{

/// Stalls, and how long a steady reader who starts at the first token must wait in all. That wait
/// is the most by which any token misses the reader's timetable.
class StreamMeter
{
  public:
    StreamMeter(int64_t first, int64_t threshold, int64_t tokenTime)
        : last(first),
          m_first(first),
          m_threshold(threshold),
          m_tokenTime(tokenTime)
    {
    }

    void Add(const TokenTimes::Piece& piece)
    {
        const uint32_t chunks = piece.GetChunkCount();
        // After the first chunk of a smooth stretch, no gap is a stall and the reader falls behind.
        const bool smooth =
            !piece.page || piece.page->longestGap <= std::min(m_threshold, m_tokenTime);
        for (uint32_t i = 0; i < (smooth ? 1 : chunks); ++i)
        {
            const int64_t time = piece.GetChunkTime(i);
            if (time - last > m_threshold)
            {
                ++stalls;
                stallTime += time - last;
            }
            lateness = std::max(lateness, time - m_first - (m_tokens + i) * m_tokenTime);
            last = time;
        }
        last = piece.GetChunkTime(chunks - 1);
        m_tokens += piece.tokens;
    }

    int64_t last;
    uint32_t stalls{0};
    int64_t stallTime{0};
    int64_t lateness{0};

  private:
    int64_t m_first;
    int64_t m_threshold;
    int64_t m_tokenTime;
    int64_t m_tokens{0};
};

} // namespace

TokenTimes&
Reply::GetTimes()
{
    if (!m_times)
    {
        m_times = MakePooled<TokenTimes>();
    }
    return *m_times;
}

void
Reply::TakeLater(int64_t before)
{
    auto& times = GetTimes();
    const auto made = std::exchange(m_later, nullptr);
    const int64_t delay = m_laterDelay.GetTimeStep();
    if (!m_laterPassage)
    {
        times.AppendDelayed(*made, delay, before);
        return;
    }
    const auto carried = m_laterPassage->Carry(*made);
    const auto& pieces = carried.GetPieces();
    const int64_t first = times.GetPieces().empty() ? 0 : times.GetPieces().back().time;
    if (pieces.empty() || pieces.front().GetChunkTime(0) + delay >= first)
    {
        times.AppendDelayed(carried, delay, before);
        return;
    }
    // The chunk that brought the record waited for an earlier message, and so did these.
    carried.ForEachChunk([&](const Time& time, uint32_t tokens) {
        if (const int64_t came = std::max(time.GetTimeStep() + delay, first); came < before)
        {
            times.AddChunk(came, tokens);
        }
    });
}

bool
Reply::Add(const TokensMessage& chunk)
{
    auto& times = GetTimes();
    if (m_later && chunk.outcome && chunk.outcome->status == LlmStatus::COMPLETED)
    {
        TakeLater(INT64_MAX);
    }
    if (chunk.outcome && chunk.outcome->status != LlmStatus::COMPLETED)
    {
        return chunk.count == 0;
    }
    if (chunk.firstIndex != times.GetTokenCount())
    {
        return false;
    }
    if (chunk.count > 0)
    {
        times.AddChunk(Simulator::Now().GetTimeStep(), chunk.count);
    }
    if (chunk.later)
    {
        m_later = chunk.later;
        m_laterPassage = chunk.laterPassage;
        m_laterDelay = chunk.laterDelay;
    }
    return true;
}

void
Reply::Describe(LlmClientOutcome& outcome, Time stallThreshold, double readingSpeed)
{
    auto& times = GetTimes();
    if (m_later)
    {
        TakeLater(Simulator::Now().GetTimeStep());
    }
    outcome.receivedTokens = times.GetTokenCount();
    outcome.tokenTimes = m_times;
    if (outcome.receivedTokens == 0)
    {
        return;
    }

    const int64_t first = times.GetPieces().front().GetChunkTime(0);
    static const auto ticksPerSecond = static_cast<double>(Seconds(1).GetTimeStep());
    StreamMeter meter(first,
                      stallThreshold.GetTimeStep(),
                      std::llround(ticksPerSecond / readingSpeed));
    for (const auto& piece : times.GetPieces())
    {
        meter.Add(piece);
    }
    outcome.firstToken = TimeStep(first);
    if (outcome.status == LlmStatus::COMPLETED)
    {
        outcome.finished = TimeStep(meter.last);
    }
    outcome.inOneChunk = outcome.receivedTokens > 1 && times.GetPieces().size() == 1 &&
                         times.GetPieces().front().GetChunkCount() == 1;
    outcome.stalls = meter.stalls;
    outcome.stallTime = TimeStep(meter.stallTime);
    outcome.lateness = TimeStep(meter.lateness);
}

} // namespace ns3::llm
