// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_OUTAGE_ERROR_MODEL_H
#define LLM_OUTAGE_ERROR_MODEL_H

#include "ns3/error-model.h"
#include "ns3/net-device.h"
#include "ns3/nstime.h"

#include <utility>
#include <vector>

namespace ns3
{

/// Loses every packet during outages, and otherwise leaves the choice to the device's earlier
/// model.
class LlmOutageErrorModel : public ErrorModel
{
  public:
    static TypeId GetTypeId();

    /// Makes the device lose what reaches it from `start` until `end`.
    static void Add(Ptr<NetDevice> device, Time start, Time end);

  private:
    bool DoCorrupt(Ptr<Packet> packet) override;
    void DoReset() override;

    Ptr<ErrorModel> m_earlier;
    std::vector<std::pair<Time, Time>> m_outages;
};

} // namespace ns3

#endif // LLM_OUTAGE_ERROR_MODEL_H
