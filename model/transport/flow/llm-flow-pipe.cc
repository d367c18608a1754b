// SPDX-License-Identifier: GPL-2.0-only

#include "llm-flow-pipe.h"

#include "../llm-wire.h"
#include "llm-flow-network.h"

#include "ns3/llm-error.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

namespace
{

/// A larger message is a bulk transfer, whose cost does not grow with its size.
constexpr uint64_t MOST_SEGMENTED_BYTES = 1 << 20;

/// The share by which the time of a bulk transfer may be off without a warning.
constexpr double BULK_TOLERANCE = 0.05;

/// The options of a SYN that other segments lack.
constexpr uint32_t SYN_OPTION_BYTES = 4;

} // namespace

FlowPipe::FlowPipe(Owner& owner,
                   FlowPipe& reverse,
                   FlowNetwork& network,
                   const FlowPath& path,
                   const FlowPath& returnPath,
                   const TcpSettings& settings)
    : m_owner(owner),
      m_reverse(reverse),
      m_network(network),
      m_path(path),
      m_returnPath(returnPath),
      m_settings(settings),
      m_sending(m_items.end()),
      m_window(settings.segmentSize,
               settings.initialWindow,
               std::min(settings.sendBuffer, settings.receiveBuffer))
{
}

FlowItem&
FlowPipe::Add(FlowItem::Kind kind)
{
    auto& item = m_items.emplace_back();
    item.kind = kind;
    return item;
}

void
FlowPipe::Open()
{
    const int64_t now = m_network.CatchUp();
    m_network.Check(now, m_path);
    m_synSent = now;
    auto& item = Add(FlowItem::Kind::OPEN);
    m_network.Launch(
        {FlowSegment::Kind::DATA, 0, SYN_OPTION_BYTES, now, this, &m_path, 0, now, &item});
    PollAtEarliest(item, now);
}

void
FlowPipe::ConfirmOpen()
{
    const int64_t now = m_network.CatchUp();
    m_window.OnHandshake(now, m_synSent);
    m_network.Launch({FlowSegment::Kind::ACK, 0, 0, now, &m_reverse, &m_path});
}

void
FlowPipe::Send(Message&& message)
{
    message.bytes = GetWireSize(message);
    auto* tokens = std::get_if<TokensMessage>(&message.body);
    if (!tokens || m_stream.tokenBytes == 0)
    {
        const int64_t now = m_network.CatchUp();
        m_network.Check(now, m_path);
        m_reverse.Acknowledge(now, false);
        if (tokens && !tokens->outcome && (tokens->tokenBytes > 0 || tokens->later))
        {
            OpenStream(now, message);
        }
    }

    const bool streamed = tokens && m_stream.tokenBytes > 0;
    if (streamed)
    {
        m_stream.packets += (message.bytes - 1) / m_settings.segmentSize + 1;
        m_stream.bytes += message.bytes;
    }
    if (streamed && tokens->later)
    {
        tokens->laterDelay += TimeStep(m_stream.delay);
    }
    if (streamed && tokens->outcome)
    {
        MeasureStream(tokens->firstIndex + tokens->count);
        DropStream();
    }

    auto& item = Add(FlowItem::Kind::MESSAGE);
    item.message = std::move(message);
    if (streamed)
    {
        ArriveAfter(item, m_stream.delay);
    }
    else if (item.message.bytes > MOST_SEGMENTED_BYTES)
    {
        SendBulk(item);
    }
    else
    {
        const int64_t now = Simulator::Now().GetTimeStep();
        item.unsent = item.message.bytes;
        if (m_sending == m_items.end())
        {
            --m_sending;
        }
        SendSegments(now);
        PollAtEarliest(item, now);
    }
}

void
FlowPipe::Close()
{
    const int64_t now = Simulator::Now().GetTimeStep();
    const int64_t streamDelay = m_stream.tokenBytes > 0 ? m_stream.delay : 0;
    Stop();
    ArriveAfter(Add(FlowItem::Kind::CLOSE),
                std::max(m_path.GetEarliestArrival(now, 0) - now, streamDelay));
}

void
FlowPipe::Stop()
{
    m_network.CatchUp();
    DropStream();
    for (auto& item : m_items)
    {
        if (std::exchange(item.bulk, false))
        {
            m_network.bulk.Abort(&item);
            item.kind = FlowItem::Kind::CLOSE;
            ArriveAfter(item, m_path.GetLatency(0));
        }
    }
}

void
FlowPipe::OpenStream(int64_t now, const Message& first)
{
    const auto& tokens = std::get<TokensMessage>(first.body);
    const uint32_t tokenBytes = std::max(tokens.tokenBytes, 1U);
    m_network.WatchStreams(m_path);
    int64_t burstWait = 0;
    for (auto* link : m_path.links)
    {
        burstWait =
            std::max(burstWait,
                     link->OpenStream(now, tokenBytes + m_path.headerBytes, tokens.streamsAhead));
    }

    const uint32_t segment = m_settings.segmentSize;
    const auto head = static_cast<uint32_t>(std::min<uint64_t>(first.bytes, segment));
    const double tail =
        static_cast<double>(first.bytes - head) / segment * m_path.GetSpacing(segment);
    const int64_t delay =
        m_path.GetEarliestArrival(now, head) - now + static_cast<int64_t>(tail) + burstWait;
    m_stream = {tokenBytes, tokens.firstIndex + tokens.count, now, delay, 0, 0, tokens.later};
}

void
FlowPipe::MeasureStream(uint32_t tokens)
{
    const int64_t now = m_network.CatchUp();
    m_network.Check(now, m_path);
    const int64_t duration = now - m_stream.start;
    if (tokens <= m_stream.firstTokens || duration == 0)
    {
        return;
    }
    tokens -= m_stream.firstTokens;
    for (auto* link : m_path.links)
    {
        link->MeasureStream(now, m_stream.tokenBytes + m_path.headerBytes, tokens, duration);
    }

    const double roundTrips =
        static_cast<double>(duration) / static_cast<double>(2 * m_stream.delay + 1);
    if (static_cast<double>(tokens) * m_stream.tokenBytes / std::max(roundTrips, 1.0) >
        static_cast<double>(m_settings.initialWindow) * m_settings.segmentSize)
    {
        static const std::string warning =
            "a reply streams more in a round trip than TCP's initial window; the flow transport "
            "holds no token back, so its gaps are too even; use the tcp transport if they matter";
        LlmWarn(warning);
    }
}

void
FlowPipe::CountStream()
{
    const auto later = std::exchange(m_stream.later, nullptr);
    const uint64_t tokens = later ? later->GetTokenCount() : 0;
    const uint64_t packets = m_stream.packets + tokens;
    const uint64_t payload = m_stream.bytes + tokens * m_stream.tokenBytes;
    for (auto* link : m_path.links)
    {
        link->CountTokens(packets, payload + packets * m_path.headerBytes);
    }
}

void
FlowPipe::DropStream()
{
    if (m_stream.tokenBytes > 0)
    {
        CountStream();
        m_stream.tokenBytes = 0;
        for (auto* link : m_path.links)
        {
            link->CloseStream(m_stream.start);
        }
    }
}

void
FlowPipe::SendBulk(FlowItem& item)
{
    const uint32_t segment = m_settings.segmentSize;
    const double spacing = m_path.GetSpacing(segment);
    const int64_t latency = m_path.GetLatency(segment);
    // An ACK waits for the segments after the first that it covers.
    const double roundTrip = static_cast<double>(latency + m_returnPath.GetLatency(0)) +
                             (m_settings.delAckCount - 1.0) * spacing;
    const uint64_t bytes = item.message.bytes;
    const double slowest = m_window.GetSlowestAlone(bytes, spacing / segment, roundTrip);
    const double duration = m_window.SendAlone(bytes, spacing / segment, roundTrip);
    if (slowest - duration > std::max(duration * BULK_TOLERANCE, MilliSeconds(1).GetDouble()))
    {
        LlmWarn("a message of over 1 MiB met a TCP window that was still small; the flow transport "
                "lets it double where TCP may leave slow start, so such messages may be too quick; "
                "use the tcp transport if they matter");
    }
    item.bulk = true;
    m_network.bulk.Start(
        &item,
        m_path,
        segment,
        static_cast<double>(bytes) / segment,
        duration,
        [self = Ptr<FlowPipe>(this), &item, latency, spacing] {
            self->m_network.Check(self->m_network.CatchUp(), self->m_path);
            item.bulk = false;
            self->ArriveAfter(item, std::max<int64_t>(latency - static_cast<int64_t>(spacing), 0));
        });
}

void
FlowPipe::SendSegments(int64_t time)
{
    while (m_sending != m_items.end())
    {
        const auto bytes =
            static_cast<uint32_t>(std::min<uint64_t>(m_sending->unsent, m_settings.segmentSize));
        if (bytes > m_window.GetRoom())
        {
            return;
        }
        m_window.OnSend(bytes);
        FlowSegment segment{FlowSegment::Kind::DATA,
                            0,
                            bytes,
                            time,
                            this,
                            &m_path,
                            m_window.GetSent(),
                            time};
        m_sending->unsent -= bytes;
        if (m_sending->unsent == 0)
        {
            segment.completes = &*m_sending;
            m_sending = std::find_if(m_sending, m_items.end(), [](const FlowItem& item) {
                return item.unsent > 0;
            });
        }
        m_network.Launch(segment);
    }
}

void
FlowPipe::OnSegment(const FlowSegment& segment)
{
    switch (segment.kind)
    {
    case FlowSegment::Kind::DATA:
        Receive(segment);
        break;
    case FlowSegment::Kind::ACK:
        if (segment.sequence == 0)
        {
            m_window.OnHandshake(segment.time, m_synSent);
        }
        m_window.OnAck(segment.time, segment.sequence, segment.stamp);
        SendSegments(segment.time);
        break;
    case FlowSegment::Kind::ACK_TIMER:
        if (segment.sequence > m_acknowledged)
        {
            Acknowledge(segment.time, true);
        }
        break;
    }
}

void
FlowPipe::Receive(const FlowSegment& segment)
{
    if (segment.completes)
    {
        segment.completes->arrived = true;
    }
    if (segment.sequence == 0)
    {
        return; // A SYN
    }
    // ns-3 takes a new timestamp to echo only after an ACK that had a segment of its own. The stale
    // echo after any other looks like a long round trip, and often ends slow start.
    if (m_received == m_acknowledgedAlone)
    {
        m_echo = segment.stamp;
    }
    m_received = segment.sequence;
    if (--m_segmentsUntilAck == 0)
    {
        Acknowledge(segment.time, true);
    }
    else if (m_received == m_window.GetSent())
    {
        const int64_t timeout = segment.time + m_settings.delAckTimeout.GetTimeStep();
        m_network.Post({FlowSegment::Kind::ACK_TIMER, 0, 0, timeout, this, nullptr, m_received});
    }
}

void
FlowPipe::Acknowledge(int64_t time, bool ownSegment)
{
    if (m_acknowledged == m_received)
    {
        return;
    }
    m_acknowledged = m_received;
    m_segmentsUntilAck = std::max(m_settings.delAckCount, 1U);
    FlowSegment ack{FlowSegment::Kind::ACK, 0, 0, time, this, nullptr, m_received, m_echo};
    if (ownSegment)
    {
        m_acknowledgedAlone = m_received;
        ack.path = &m_returnPath;
        m_network.Launch(ack);
    }
    else
    {
        ack.time = m_returnPath.GetEarliestArrival(time, 0);
        m_network.Post(ack);
    }
}

void
FlowPipe::ArriveAfter(FlowItem& item, int64_t delay)
{
    item.arrived = true;
    PollAfter(item, delay);
}

void
FlowPipe::PollAfter(FlowItem& item, int64_t delay)
{
    Simulator::ScheduleWithContext(m_path.destination,
                                   TimeStep(delay),
                                   &FlowPipe::Poll,
                                   Ptr<FlowPipe>(this),
                                   &item);
}

void
FlowPipe::PollAtEarliest(FlowItem& item, int64_t now)
{
    if (item.unsent > 0)
    {
        // It waits for an ACK, and then the rest of it has the whole path to cross.
        const uint32_t segment = m_settings.segmentSize;
        const uint64_t segmentsAhead = (item.unsent - 1) / segment;
        const auto train = static_cast<int64_t>(m_path.GetSpacing(segment)) *
                           std::max<int64_t>(static_cast<int64_t>(segmentsAhead) - 1, 0);
        item.earliest = m_path.GetEarliestArrival(m_network.GetNextMove(now), 0) + train;
    }
    PollAfter(item, std::max<int64_t>(item.earliest - now, 0));
}

void
FlowPipe::Poll(FlowItem* item)
{
    if (!item->arrived)
    {
        const int64_t now = m_network.CatchUp();
        if (!item->arrived)
        {
            PollAtEarliest(*item, now);
            return;
        }
    }
    item->released = true;
    while (!m_items.empty() && m_items.front().released)
    {
        m_owner.Deliver(*this, m_items.front());
        m_items.pop_front();
    }
}

} // namespace ns3::llm
