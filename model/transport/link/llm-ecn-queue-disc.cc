// SPDX-License-Identifier: GPL-2.0-only

#include "llm-ecn-queue-disc.h"

#include "ns3/drop-tail-queue.h"

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmEcnQueueDisc);

TypeId
LlmEcnQueueDisc::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmEcnQueueDisc").SetParent<QueueDisc>().SetGroupName("LlmServing");
    return tid;
}

LlmEcnQueueDisc::LlmEcnQueueDisc(QueueSize limit, QueueSize threshold)
    : QueueDisc(QueueDiscSizePolicy::SINGLE_INTERNAL_QUEUE),
      m_threshold(threshold)
{
    const auto queue = CreateObject<DropTailQueue<QueueDiscItem>>();
    queue->SetMaxSize(limit);
    AddInternalQueue(queue);
}

bool
LlmEcnQueueDisc::DoEnqueue(Ptr<QueueDiscItem> item)
{
    const auto queued = m_threshold.GetUnit() == QueueSizeUnit::BYTES ? GetNBytes() : GetNPackets();
    if (!GetInternalQueue(0)->Enqueue(item))
    {
        return false;
    }
    if (queued >= m_threshold.GetValue())
    {
        Mark(item, "Threshold reached");
    }
    return true;
}

Ptr<QueueDiscItem>
LlmEcnQueueDisc::DoDequeue()
{
    return GetInternalQueue(0)->Dequeue();
}

bool
LlmEcnQueueDisc::CheckConfig()
{
    return true;
}

void
LlmEcnQueueDisc::InitializeParams()
{
}

} // namespace ns3
