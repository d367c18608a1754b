// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_ECN_QUEUE_DISC_H
#define LLM_ECN_QUEUE_DISC_H

#include "ns3/queue-disc.h"

namespace ns3
{

/// A switch port as DCTCP expects it: a drop-tail queue that marks a packet which finds the
/// threshold reached. Unlike RedQueueDisc it lets packets without ECN use the whole queue.
class LlmEcnQueueDisc : public QueueDisc
{
  public:
    static TypeId GetTypeId();

    LlmEcnQueueDisc(QueueSize limit, QueueSize threshold);

  private:
    bool DoEnqueue(Ptr<QueueDiscItem> item) override;
    Ptr<QueueDiscItem> DoDequeue() override;
    bool CheckConfig() override;
    void InitializeParams() override;

    QueueSize m_threshold;
};

} // namespace ns3

#endif // LLM_ECN_QUEUE_DISC_H
