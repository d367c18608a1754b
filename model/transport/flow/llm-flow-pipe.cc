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

/// A stream that may use more than this share of its window is checked against it.
constexpr double STREAM_WINDOW_SHARE = 0.75;

/// How long a closed socket goes on retransmitting, as under the tcp transport.
constexpr int64_t LINGER_SECONDS = 60;

/// The options of a SYN that other segments lack.
constexpr uint32_t SYN_OPTION_BYTES = 4;

} // namespace

FlowPipe::FlowPipe(Owner& owner,
                   FlowPipe& reverse,
                   FlowNetwork& network,
                   const FlowPath& path,
                   const FlowPath& returnPath,
                   const FlowSettings& settings)
    : m_owner(owner),
      m_reverse(reverse),
      m_network(network),
      m_path(path),
      m_returnPath(returnPath),
      m_settings(settings),
      m_sending(m_items.end()),
      m_window(FlowWindow::Make(settings))
{
    if (settings.profile == TcpProfile::LINUX)
    {
        m_ackPolicy.emplace(settings);
    }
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
    auto& item = Add(FlowItem::Kind::OPEN);
    SendSyn(item, now);
    PollAtEarliest(item, now);
}

void
FlowPipe::SendSyn(FlowItem& item, int64_t now)
{
    m_synSent = now;
    m_network.Launch({FlowSegment::Kind::DATA,
                      0,
                      false,
                      m_epoch,
                      SYN_OPTION_BYTES,
                      now,
                      this,
                      &m_path,
                      0,
                      now,
                      &item});
}

void
FlowPipe::ConfirmOpen()
{
    const int64_t now = m_network.CatchUp();
    m_window->OnHandshake(now, m_synSent);
    m_network.Launch(
        {FlowSegment::Kind::ACK, 0, false, m_reverse.m_epoch, 0, now, &m_reverse, &m_path});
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
        m_window->OnWrite(now);
        if (tokens && !tokens->outcome && (tokens->tokenBytes > 0 || tokens->later))
        {
            OpenStream(now, message);
        }
    }

    if (tokens && m_stream.tokenBytes > 0)
    {
        SendStreamed(std::move(message));
        return;
    }

    auto& item = Add(FlowItem::Kind::MESSAGE);
    item.message = std::move(message);
    if (item.message.bytes > MOST_SEGMENTED_BYTES)
    {
        SendBulk(item);
    }
    else
    {
        const int64_t now = Simulator::Now().GetTimeStep();
        item.unsent = item.message.bytes;
        item.end = m_queued += item.unsent;
        if (m_sending == m_items.end())
        {
            --m_sending;
        }
        SendSegments(now);
        PollAtEarliest(item, now);
    }
}

void
FlowPipe::SendStreamed(Message&& message)
{
    auto& tokens = std::get<TokensMessage>(message.body);
    m_stream.packets += (message.bytes - 1) / m_settings.segmentSize + 1;
    m_stream.bytes += message.bytes;

    int64_t delay = m_stream.delay;
    int64_t giveUp = FlowPath::NEVER;
    if (const auto& clock = m_stream.clock)
    {
        const int64_t now = Simulator::Now().GetTimeStep();
        if (const auto passage = std::exchange(m_stream.passage, nullptr))
        {
            clock->Pass(passage->GetEntries(*m_stream.later), now + 1);
        }
        delay = clock->Pass(now) - now;
        giveUp = clock->GetGiveUpTime();
        if (tokens.later)
        {
            tokens.laterPassage = m_stream.passage =
                std::make_shared<FlowPassage>(tokens.laterPassage,
                                              std::exchange(tokens.laterDelay, {}).GetTimeStep(),
                                              *clock);
        }
    }
    else if (tokens.later)
    {
        tokens.laterDelay += TimeStep(delay);
    }
    if (tokens.outcome)
    {
        MeasureStream(tokens.firstIndex + tokens.count);
        DropStream();
    }

    auto& item = Add(FlowItem::Kind::MESSAGE);
    item.message = std::move(message);
    giveUp == FlowPath::NEVER ? ArriveAfter(item, delay) : Lose(item, giveUp);
}

void
FlowPipe::Close()
{
    const int64_t now = Simulator::Now().GetTimeStep();
    const int64_t streamDelay = m_stream.tokenBytes > 0 ? m_stream.delay : 0;
    const bool opening = !m_items.empty() && m_items.front().kind == FlowItem::Kind::OPEN;
    m_deadline = opening ? now : now + Time::FromInteger(LINGER_SECONDS, Time::S).GetTimeStep();
    Stop();
    ArriveThroughOutages(Add(FlowItem::Kind::CLOSE),
                         now,
                         std::max(m_path.GetEarliestArrival(now, 0) - now, streamDelay));
}

void
FlowPipe::Stop()
{
    const int64_t now = m_network.CatchUp();
    if (m_stream.later)
    {
        // The record is still open, and so has not counted its latest tokens.
        auto sent = std::make_shared<TokenTimes>();
        sent->AppendDelayed(*m_stream.later, 0, now);
        m_stream.later = std::move(sent);
    }
    DropStream();
    for (auto& item : m_items)
    {
        if (std::exchange(item.bulk, false))
        {
            m_network.bulk.Abort(&item);
            item.kind = FlowItem::Kind::CLOSE;
            ArriveThroughOutages(item, now, m_path.GetLatency(0));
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
    m_stream =
        {tokenBytes, tokens.firstIndex + tokens.count, now, delay, 0, 0, tokens.later, {}, {}};

    // Linux's window counts packets, so a long round trip can hold back even a thin stream. Where
    // the quickest reply so far would fit with room to spare, this one is taken to fit too.
    const bool countsPackets = m_settings.profile == TcpProfile::LINUX;
    const uint64_t window = m_window->GetStreamWindow(tokenBytes);
    const double windowTime =
        static_cast<double>(window) * static_cast<double>(m_network.leastTokenGap);
    if (m_path.Varies() ||
        (countsPackets && 2 * static_cast<double>(delay) > STREAM_WINDOW_SHARE * windowTime))
    {
        const int64_t latency = m_path.GetArrival(now, head) - now;
        const int64_t wait = std::max<int64_t>(delay - latency, 0);
        const int64_t roundTrip = m_returnPath.GetArrival(now + latency, 0) - now;
        m_stream.clock = std::make_unique<FlowStreamClock>(
            FlowStreamClock::Start{&m_path,
                                   &m_returnPath,
                                   m_window->GetStreamBackoff(roundTrip),
                                   now,
                                   latency + wait,
                                   wait,
                                   roundTrip,
                                   window,
                                   head,
                                   tokenBytes,
                                   segment,
                                   countsPackets});
    }
}

void
FlowPipe::MeasureStream(uint32_t tokens)
{
    const int64_t now = m_network.CatchUp();
    m_network.Check(now, m_path);
    const int64_t duration = now - m_stream.start;
    m_window->OnFluidSend(now);
    if (m_returnPath.Varies() && !m_path.Varies())
    {
        LlmWarn(
            "a reply's ACKs cross a link with outages or a trace, but its tokens do not; the flow "
            "transport holds no token back for lost ACKs; use the tcp transport if it matters");
    }
    if (tokens <= m_stream.firstTokens || duration == 0)
    {
        return;
    }
    tokens -= m_stream.firstTokens;
    for (auto* link : m_path.links)
    {
        link->MeasureStream(now, m_stream.tokenBytes + m_path.headerBytes, tokens, duration);
    }

    const int64_t gap = std::max<int64_t>(duration / tokens, 1);
    auto& least = m_network.leastTokenGap;
    least = least == 0 ? gap : std::min(least, gap);

    const double roundTrips =
        static_cast<double>(duration) / static_cast<double>(2 * m_stream.delay + 1);
    const double inFlight = tokens / std::max(roundTrips, 1.0);
    const bool overflows =
        m_settings.profile == TcpProfile::LINUX
            ? !m_stream.clock &&
                  inFlight > static_cast<double>(m_window->GetStreamWindow(m_stream.tokenBytes))
            : inFlight * m_stream.tokenBytes >
                  static_cast<double>(m_settings.initialWindow) * m_settings.segmentSize;
    m_window->OnStream(tokens, static_cast<uint64_t>(inFlight));
    if (overflows)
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
        m_stream.clock = nullptr;
        m_stream.passage = nullptr;
        for (auto* link : m_path.links)
        {
            link->CloseStream(m_stream.start);
        }
    }
}

double
FlowPipe::GetBulkRoundTrip() const
{
    // An ACK waits for the segments after the first that it covers.
    const uint32_t segment = m_settings.segmentSize;
    return static_cast<double>(m_path.GetLatency(segment) + m_returnPath.GetLatency(0)) +
           (m_settings.delAckCount - 1.0) * m_path.GetSpacing(segment);
}

void
FlowPipe::SendBulk(FlowItem& item)
{
    item.bulk = true;
    const int64_t now = Simulator::Now().GetTimeStep();
    m_path.IsDown(now) || m_returnPath.IsDown(now) ? StallBulk(item, item.message.bytes)
                                                   : StartBulkLeg(item, item.message.bytes);
}

void
FlowPipe::StartBulkLeg(FlowItem& item, uint64_t bytes)
{
    const uint32_t segment = m_settings.segmentSize;
    const double byteTime = m_path.GetSpacing(segment) / segment;
    const double roundTrip = GetBulkRoundTrip();
    const BulkLeg leg{m_window->GetRamp(), bytes};
    auto ramp = leg.ramp;
    const double duration = ramp.Send(bytes, byteTime, roundTrip);
    if (m_window->GetSlowestAlone(bytes, byteTime, roundTrip) - duration >
        std::max(duration * BULK_TOLERANCE, MilliSeconds(1).GetDouble()))
    {
        LlmWarn("a message of over 1 MiB met a TCP window that was still small; the flow transport "
                "lets it double where TCP may leave slow start, so such messages may be too quick; "
                "use the tcp transport if they matter");
    }
    m_window->OnBulk(ramp);
    m_window->OnFluidSend(Simulator::Now().GetTimeStep());
    ContinueBulk(item, leg, static_cast<double>(bytes) / segment);
}

void
FlowPipe::ContinueBulk(FlowItem& item, const BulkLeg& leg, double segments)
{
    const int64_t now = Simulator::Now().GetTimeStep();
    const uint32_t segment = m_settings.segmentSize;
    const double spacing = m_path.GetSpacing(segment);
    const double share = segments / (static_cast<double>(leg.bytes) / segment);
    const double duration =
        FlowRamp(leg.ramp).Send(leg.bytes, spacing / segment, GetBulkRoundTrip()) * share;
    const int64_t tail =
        std::max<int64_t>(m_path.GetLatency(segment) - static_cast<int64_t>(spacing), 0);

    int64_t until = std::min(m_path.GetNextChange(now), m_returnPath.GetNextChange(now));
    for (const auto* link : m_path.links)
    {
        until = std::min(until, link->GetRateEnd());
    }
    const auto stopped = [self = Ptr<FlowPipe>(this), this, &item, leg, tail](double left) {
        const int64_t time = m_network.CatchUp();
        m_network.Check(time, m_path);
        m_window->OnFluidSend(time);
        if (left == 0)
        {
            item.bulk = false;
            ArriveThroughOutages(item, time, tail);
        }
        else if (m_path.IsDown(time) || m_returnPath.IsDown(time))
        {
            // The window has grown only by what has left.
            const uint32_t size = m_settings.segmentSize;
            const auto unsent = std::min(static_cast<uint64_t>(left * size) + 1, leg.bytes);
            auto ramp = leg.ramp;
            ramp.Send(leg.bytes - unsent, m_path.GetSpacing(size) / size, GetBulkRoundTrip());
            m_window->OnBulk(ramp);
            StallBulk(item, unsent);
        }
        else
        {
            ContinueBulk(item, leg, left);
        }
    };
    m_network.bulk.Start(&item, m_path, segment, segments, duration, until, stopped);
}

void
FlowPipe::StallBulk(FlowItem& item, uint64_t bytes)
{
    LlmWarn(
        "an outage met a message of over 1 MiB; the flow transport reopens its window by a coarse "
        "rule, so its time may be off; use the tcp transport if it matters");
    const auto retry = m_window->GetBackoff(false).FindRetry(Simulator::Now().GetTimeStep(),
                                                             m_settings.segmentSize,
                                                             m_path,
                                                             &m_returnPath);
    ScheduleAtSender(retry.time, [this, stalled = &item, bytes, retry] {
        // Stop may have ended it since, and no bulk transfer starts after that.
        if (std::none_of(m_items.begin(), m_items.end(), [&](const FlowItem& other) {
                return &other == stalled && other.bulk;
            }))
        {
            return;
        }
        if (retry.kind == FlowRetry::Kind::GIVE_UP || retry.time > m_deadline)
        {
            GiveUp();
            return;
        }
        m_network.Check(m_network.CatchUp(), m_path);
        // Segments in flight meet the outage too, and their own retry shrinks the window.
        if (m_window->GetAcked() == m_window->GetSent())
        {
            m_window->OnLoss(retry.time, retry.timeouts, m_received);
        }
        StartBulkLeg(*stalled, bytes);
    });
}

void
FlowPipe::SendSegments(int64_t time)
{
    if (m_sending == m_items.end())
    {
        return;
    }
    while (m_sending != m_items.end())
    {
        const uint32_t bytes = m_window->Send(time, m_sending->unsent);
        if (bytes == 0)
        {
            break;
        }
        FlowSegment segment{FlowSegment::Kind::DATA,
                            0,
                            false,
                            m_epoch,
                            bytes,
                            time,
                            this,
                            &m_path,
                            m_window->GetSent(),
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
    m_window->OnSendEnd(time);
}

void
FlowPipe::OnSegment(const FlowSegment& segment)
{
    if (segment.lost)
    {
        OnLoss(segment);
        return;
    }
    if (segment.epoch != m_epoch)
    {
        return;
    }
    switch (segment.kind)
    {
    case FlowSegment::Kind::DATA:
        Receive(segment);
        break;
    case FlowSegment::Kind::ACK:
        if (segment.sequence == 0)
        {
            m_window->OnHandshake(segment.time, m_synSent);
        }
        m_window->OnAck(segment.time, segment.sequence, segment.stamp);
        if (m_lostUpTo > 0 && segment.sequence >= m_lostUpTo)
        {
            EndRecovery();
        }
        SendSegments(segment.time);
        break;
    case FlowSegment::Kind::ACK_TIMER:
        if (segment.sequence > m_acknowledged)
        {
            if (m_ackPolicy)
            {
                m_ackPolicy->OnDelayOver(GetReceiverTimeout());
            }
            Acknowledge(segment.time, true);
        }
        break;
    }
}

void
FlowPipe::Receive(const FlowSegment& segment)
{
    if (segment.sequence > m_received + segment.bytes)
    {
        OnGap(segment);
        return;
    }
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
    if (m_ackPolicy
            ? m_ackPolicy->OnData(TimeStep(segment.time), segment.bytes, GetReceiverTimeout())
            : --m_segmentsUntilAck == 0)
    {
        Acknowledge(segment.time, true);
    }
    else if (m_received == m_window->GetSent())
    {
        const Time wait =
            m_ackPolicy ? m_ackPolicy->GetDelay(TimeStep(m_reverse.m_window->GetSmoothedRtt()))
                        : m_settings.delAckTimeout;
        const int64_t timeout = segment.time + wait.GetTimeStep();
        m_network.Post({FlowSegment::Kind::ACK_TIMER,
                        0,
                        false,
                        m_epoch,
                        0,
                        timeout,
                        this,
                        nullptr,
                        m_received});
    }
}

void
FlowPipe::Acknowledge(int64_t time, bool ownSegment)
{
    if (m_ackPolicy)
    {
        m_ackPolicy->OnSend(TimeStep(time), !ownSegment);
    }
    if (m_acknowledged == m_received)
    {
        return;
    }
    m_acknowledged = m_received;
    m_segmentsUntilAck = std::max(m_settings.delAckCount, 1U);
    FlowSegment
        ack{FlowSegment::Kind::ACK, 0, false, m_epoch, 0, time, this, nullptr, m_received, m_echo};
    if (ownSegment)
    {
        m_acknowledgedAlone = m_received;
        ack.path = &m_returnPath;
        m_network.Launch(ack);
    }
    else
    {
        ack.time = m_returnPath.GetEarliestArrival(time, 0);
        ack.lost = m_returnPath.Varies() && m_returnPath.Cross(time, 0) == FlowPath::NEVER;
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
    if (item.unsent > 0 || item.dropped)
    {
        // Once all that was under way has ended, only the retry can bring it on.
        if (m_retry.time != FlowPath::NEVER &&
            (!m_network.HasSegments() || now > m_window->GetLastSend() + m_window->GetTimeout()))
        {
            item.parked = true;
            return;
        }
        // It waits for an ACK, and then the rest of it has the whole path to cross.
        const uint32_t segment = m_settings.segmentSize;
        const uint64_t segmentsAhead =
            item.unsent == 0 || m_path.Varies() ? 0 : (item.unsent - 1) / segment;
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
    if (item->end > m_window->GetAcked() && !item->lost && m_returnPath.Varies())
    {
        // Nothing else may be left to show that its ACK was lost.
        const int64_t now = Simulator::Now().GetTimeStep();
        ScheduleAtSender(now + m_window->GetTimeout(), [this] { m_network.CatchUp(); });
    }
    while (!m_items.empty() && m_items.front().released)
    {
        auto& first = m_items.front();
        m_broken = m_broken || first.lost;
        if (!m_broken || first.kind == FlowItem::Kind::RESET)
        {
            m_owner.Deliver(*this, first);
        }
        m_items.pop_front();
    }
}

} // namespace ns3::llm
