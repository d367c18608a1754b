// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_OUTAGE_ERROR_MODEL_H
#define LLM_OUTAGE_ERROR_MODEL_H

#include "llm-link-schedule.h"

#include "ns3/error-model.h"
#include "ns3/net-device.h"
#include "ns3/random-variable-stream.h"

namespace ns3
{

/// Holds a device's LinkSchedule and loses the packets that it says are lost. It leaves the others
/// to the device's earlier model.
class LlmOutageErrorModel : public ErrorModel
{
  public:
    static TypeId GetTypeId();

    /// The device's ReceiveErrorModel if it is one of these, else null.
    static Ptr<LlmOutageErrorModel> Find(Ptr<NetDevice> device);

    /// As Find, but gives the device one if need be. Throws LlmError if it takes no error model.
    static Ptr<LlmOutageErrorModel> Install(Ptr<NetDevice> device);

    llm::LinkSchedule& GetSchedule()
    {
        return m_schedule;
    }

    /// Whether anything but an outage can lose a packet: the earlier model, or the trace's loss.
    bool LosesAtRandom() const;

    /// Fixes the one stream that the trace's losses are drawn from.
    void SetStream(int64_t stream);

  private:
    bool DoCorrupt(Ptr<Packet> packet) override;
    void DoReset() override;

    UniformRandomVariable& GetRandom();

    Ptr<ErrorModel> m_earlier;
    llm::LinkSchedule m_schedule;
    Ptr<UniformRandomVariable> m_random; //!< Made at need, as it shifts the automatic streams
};

} // namespace ns3

#endif // LLM_OUTAGE_ERROR_MODEL_H
