// SPDX-License-Identifier: GPL-2.0-only

#include "ns3/llm-queue-order.h"

#include <algorithm>

namespace ns3
{

/// First come, first served. A preempted request goes back ahead of all that came after it.
class LlmFcfsOrder : public LlmRankedOrder
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LlmFcfsOrder")
                                .SetParent<LlmRankedOrder>()
                                .SetGroupName("LlmServing")
                                .AddConstructor<LlmFcfsOrder>();
        return tid;
    }

  private:
    double GetRank(const LlmSequence& /* sequence */) const override
    {
        return 0;
    }
};

/// The smallest prompt + max_tokens first.
class LlmShortestOrder : public LlmRankedOrder
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid = TypeId("ns3::LlmShortestOrder")
                                .SetParent<LlmRankedOrder>()
                                .SetGroupName("LlmServing")
                                .AddConstructor<LlmShortestOrder>();
        return tid;
    }

  private:
    double GetRank(const LlmSequence& sequence) const override
    {
        return sequence.promptTokens + sequence.maxTokens;
    }
};

/// The most urgent first; the least urgent is preempted.
class LlmPriorityOrder : public LlmRankedOrder
{
  public:
    static TypeId GetTypeId()
    {
        static TypeId tid =
            TypeId("ns3::LlmPriorityOrder")
                .SetParent<LlmRankedOrder>()
                .SetGroupName("LlmServing")
                .AddConstructor<LlmPriorityOrder>()
                .AddAttribute(
                    "Aging",
                    "Waiting this long is worth one level of priority, so nobody is overtaken by a "
                    "request that came more than Aging times their difference in priority later. 0 "
                    "is strict priority.",
                    TimeValue(Time(0)),
                    MakeTimeAccessor(&LlmPriorityOrder::m_aging),
                    MakeTimeChecker(Time(0)));
        return tid;
    }

    const LlmSequence& ChooseVictim(const std::vector<const LlmSequence*>& running) const override
    {
        return **std::max_element(running.begin(),
                                  running.end(),
                                  [this](const auto* a, const auto* b) {
                                      return std::pair(GetRank(*a), a->serial) <
                                             std::pair(GetRank(*b), b->serial);
                                  });
    }

  private:
    double GetRank(const LlmSequence& sequence) const override
    {
        // All age alike, so the order of two requests never changes.
        return m_aging.IsZero()
                   ? sequence.priority
                   : sequence.arrival.GetDouble() + sequence.priority * m_aging.GetDouble();
    }

    Time m_aging;
};

NS_OBJECT_ENSURE_REGISTERED(LlmFcfsOrder);
NS_OBJECT_ENSURE_REGISTERED(LlmShortestOrder);
NS_OBJECT_ENSURE_REGISTERED(LlmPriorityOrder);

} // namespace ns3
