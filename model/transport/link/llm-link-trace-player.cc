// SPDX-License-Identifier: GPL-2.0-only

#include "llm-link-trace-player.h"

#include "../llm-outage-error-model.h"

#include "ns3/llm-error.h"
#include "ns3/point-to-point-channel.h"
#include "ns3/point-to-point-net-device.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <cmath>

namespace ns3::llm
{

namespace
{

/// One direction of a link. A device announces a packet just before it reads its rate, and the
/// channel its delay, so both can be set for that packet alone.
class TracePlayer : public SimpleRefCount<TracePlayer>
{
  public:
    TracePlayer(PointToPointNetDevice* sender, std::shared_ptr<const LinkTrace> trace)
        : m_sender(sender),
          m_channel(PeekPointer(sender->GetChannel())),
          m_trace(std::move(trace))
    {
        TypeId::AttributeInformation attribute;
        m_channel->GetInstanceTypeId().LookupAttributeByName("Delay", &attribute);
        m_delayAccessor = attribute.accessor;
        TimeValue own;
        m_delayAccessor->Get(m_channel, own);
        // A distributed run takes this for how far its ranks may run ahead.
        m_leastDelay = m_trace->GetLeastDelay().value_or(own.Get().GetTimeStep());
        Rest(nullptr);
    }

    void Send(Ptr<const Packet> packet)
    {
        const int64_t now = Simulator::Now().GetTimeStep();
        const double bits = 8.0 * packet->GetSize();
        m_freeAt = std::max(now + 1, m_trace->GetSendEnd(std::max(now, m_freeAt), bits));
        const int64_t delay = m_trace->GetState(m_freeAt).delay.value_or(m_leastDelay);
        m_lastArrival = std::max(m_lastArrival, m_freeAt + delay);

        // Rates are whole numbers, so the device may finish early; the delay makes up for that.
        const DataRate rate(static_cast<uint64_t>(std::ceil(bits * m_second / (m_freeAt - now))));
        const int64_t sent = now + rate.CalculateBytesTxTime(packet->GetSize()).GetTimeStep();
        Set(rate, std::max(m_leastDelay, m_lastArrival - sent));
    }

    void Rest(Ptr<const Packet> /* packet */)
    {
        Set(DataRate(static_cast<uint64_t>(m_trace->GetHighestRate())), m_leastDelay);
    }

  private:
    void Set(DataRate rate, int64_t delay)
    {
        m_sender->SetDataRate(rate);
        m_delayAccessor->Set(m_channel, TimeValue(Time(delay)));
    }

    PointToPointNetDevice* m_sender; //!< Owns this object
    Channel* m_channel;
    std::shared_ptr<const LinkTrace> m_trace;
    Ptr<const AttributeAccessor> m_delayAccessor;
    double m_second{Seconds(1).GetDouble()};
    int64_t m_leastDelay{0};
    int64_t m_freeAt{0};
    int64_t m_lastArrival{0};
};

} // namespace

void
PlayLinkTrace(Ptr<NetDevice> device, const std::shared_ptr<const LinkTrace>& trace)
{
    const auto channel = DynamicCast<PointToPointChannel>(device->GetChannel());
    if (!channel || channel->GetNDevices() != 2)
    {
        throw LlmError("a link trace needs a point-to-point link with both its ends, not a " +
                       device->GetInstanceTypeId().GetName());
    }
    for (std::size_t i = 0; i < 2; ++i)
    {
        const auto end = channel->GetPointToPointDevice(i);
        auto& schedule = LlmOutageErrorModel::Install(end)->GetSchedule();
        if (schedule.GetTrace())
        {
            throw LlmError("a link can follow only one trace");
        }
        schedule.SetTrace(trace);
        const auto player = Create<TracePlayer>(PeekPointer(end), trace);
        end->TraceConnectWithoutContext("PhyTxBegin", MakeCallback(&TracePlayer::Send, player));
        end->TraceConnectWithoutContext("PhyTxEnd", MakeCallback(&TracePlayer::Rest, player));
    }
}

} // namespace ns3::llm
