// SPDX-License-Identifier: GPL-2.0-only

#include "llm-queue-order.h"

#include "ns3/llm-error.h"

#include <cmath>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmQueueOrder);
NS_OBJECT_ENSURE_REGISTERED(LlmRankedOrder);

TypeId
LlmQueueOrder::GetTypeId()
{
    static TypeId tid = TypeId("ns3::LlmQueueOrder").SetParent<Object>().SetGroupName("LlmServing");
    return tid;
}

void
LlmQueueOrder::NotifyAdmitted(const LlmSequence& /* sequence */)
{
}

void
LlmQueueOrder::NotifyStopped(const LlmSequence& /* sequence */)
{
}

const LlmSequence&
LlmQueueOrder::ChooseVictim(const std::vector<const LlmSequence*>& running) const
{
    return *running.back();
}

bool
LlmQueueOrder::IsStable() const
{
    return false;
}

TypeId
LlmRankedOrder::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmRankedOrder").SetParent<LlmQueueOrder>().SetGroupName("LlmServing");
    return tid;
}

void
LlmRankedOrder::Enqueue(const LlmSequence& sequence)
{
    const double rank = GetRank(sequence);
    if (std::isnan(rank))
    {
        throw LlmError(GetInstanceTypeId().GetName() + " gave a rank that is not a number");
    }
    auto& peers = m_waiting.try_emplace(m_waiting.end(), rank)->second;
    peers.emplace_hint(peers.end(), sequence.serial, &sequence);
}

const LlmSequence*
LlmRankedOrder::Peek()
{
    return m_waiting.begin()->second.begin()->second;
}

void
LlmRankedOrder::Remove(const LlmSequence& sequence)
{
    const double rank = GetRank(sequence);
    auto peers = m_waiting.begin();
    if (peers->first == rank && Peek() == &sequence)
    {
        peers->second.erase(peers->second.begin());
    }
    else if (peers = m_waiting.find(rank);
             peers == m_waiting.end() || peers->second.erase(sequence.serial) == 0)
    {
        throw LlmError(GetInstanceTypeId().GetName() + " changed the rank of a waiting request");
    }
    if (peers->second.empty())
    {
        m_waiting.erase(peers);
    }
}

bool
LlmRankedOrder::IsStable() const
{
    return true;
}

} // namespace ns3
