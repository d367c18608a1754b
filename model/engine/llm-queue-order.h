// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_QUEUE_ORDER_H
#define LLM_QUEUE_ORDER_H

#include "ns3/llm-sequence.h"
#include "ns3/object.h"

#include <cstdint>
#include <map>
#include <vector>

namespace ns3
{

/**
 * @ingroup llm-serving
 * Who is next in line. It works with every scheduler. For an order by a fixed key, derive from
 * LlmRankedOrder.
 */
class LlmQueueOrder : public Object
{
  public:
    /// @return the object TypeId
    static TypeId GetTypeId();

    /// @param sequence a request that begins to wait, new or preempted; valid until Remove
    virtual void Enqueue(const LlmSequence& sequence) = 0;

    /// @return the next in line; called only while any waits, and it must not change the order
    virtual const LlmSequence* Peek() = 0;

    /// @param sequence a request that waits no more: it is admitted, or cancelled
    virtual void Remove(const LlmSequence& sequence) = 0;

    /// @param sequence a request that has been given a seat; valid until NotifyStopped
    virtual void NotifyAdmitted(const LlmSequence& sequence);

    /// @param sequence an admitted request that is finished, cancelled or preempted
    virtual void NotifyStopped(const LlmSequence& sequence);

    /**
     * @param running the running requests, at least one, in order of admission
     * @return the one that gives up its memory when that runs out; by default the last
     */
    virtual const LlmSequence& ChooseVictim(const std::vector<const LlmSequence*>& running) const;

    /// @return whether the order changes only through the calls above, which lets the engine skip
    ///         steps; false by default
    virtual bool IsStable() const;
};

/**
 * @ingroup llm-serving
 * An order by rank, then by arrival. A subclass needs only GetRank.
 */
class LlmRankedOrder : public LlmQueueOrder
{
  public:
    /// @return the object TypeId
    static TypeId GetTypeId();

    void Enqueue(const LlmSequence& sequence) override;
    const LlmSequence* Peek() override;
    void Remove(const LlmSequence& sequence) override;
    bool IsStable() const override;

  protected:
    /**
     * @param sequence a request
     * @return its rank, which must not change while it waits; the smallest goes first
     */
    virtual double GetRank(const LlmSequence& sequence) const = 0;

  private:
    /// By rank, then by serial. Ranks are usually few, so a search stays short however many wait.
    std::map<double, std::map<uint64_t, const LlmSequence*>> m_waiting;
};

} // namespace ns3

#endif // LLM_QUEUE_ORDER_H
