// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-connection.h"

#include "../datagram/llm-awaited-reply.h"
#include "llm-quic-stream.h"

#include <utility>

namespace ns3::llm
{

namespace
{

/// The IDs of the two-way streams that a client opens are multiples of this.
constexpr uint64_t STREAM_ID_STEP = 4;

/// A stream that closes with more than this unsent is reset, and not sent to its end.
constexpr uint64_t LINGER_BYTES = 16384;

} // namespace

QuicConnection::QuicConnection(Owner& owner,
                               std::shared_ptr<DatagramPort> port,
                               const DatagramPort::Key& key,
                               QuicHandshake handshake,
                               const QuicSettings& settings)
    : m_owner(owner),
      m_port(std::move(port)),
      m_key(key),
      m_settings(settings),
      m_packetizer(std::move(handshake), m_outbox, settings.datagramBytes, settings.largestWindow),
      m_lastStreamEnd(Simulator::Now()),
      m_silentSince(Simulator::Now())
{
    m_port->Add(m_key, this);
}

Ptr<LlmConnection>
QuicConnection::OpenStream()
{
    const auto stream = AddStream(std::exchange(m_nextStream, m_nextStream + STREAM_ID_STEP));
    m_unwanted = false;
    PumpSoon();
    return stream;
}

Ptr<QuicStream>
QuicConnection::AddStream(uint64_t id)
{
    const auto stream = Create<QuicStream>(Ptr<QuicConnection>(this), id);
    m_streams[id] = PeekPointer(stream);
    m_outbox.Open(id, GetHandshake().IsClient());
    if (GetHandshake().CanSend(APPLICATION_SPACE))
    {
        stream->ReportOpen();
    }
    return stream;
}

void
QuicConnection::Write(uint64_t id, Bytes head, uint64_t size)
{
    m_outbox.Write(id, std::move(head), size);
    PumpSoon();
}

void
QuicConnection::AwaitReply(uint64_t id)
{
    m_awaitingReply.insert(id);
    m_pings = 0;
}

void
QuicConnection::OnMessage(uint64_t id, bool endsReply)
{
    if (endsReply)
    {
        m_awaitingReply.erase(id);
    }
    m_pings = 0;
}

void
QuicConnection::Forget(uint64_t id)
{
    m_streams.erase(id);
    m_awaitingReply.erase(id);
    m_lastStreamEnd = Simulator::Now();
}

void
QuicConnection::CloseStream(uint64_t id)
{
    if (m_awaitingReply.count(id) > 0 || m_outbox.GetUnsent(id) > LINGER_BYTES)
    {
        ResetStream(id);
        return;
    }
    Forget(id);
    if (GetHandshake().CanSend(APPLICATION_SPACE))
    {
        m_outbox.Finish(id, GetHandshake().IsClient());
    }
    else
    {
        m_outbox.Drop(id);
    }
    m_unwanted = m_streams.empty();
    PumpSoon();
    CloseIfDone();
}

void
QuicConnection::ResetStream(uint64_t id)
{
    Forget(id);
    m_outbox.Reset(id);
    PumpSoon();
}

void
QuicConnection::AbandonStream(uint64_t id)
{
    m_streams.erase(id);
    m_awaitingReply.erase(id);
    m_outbox.Drop(id);
    if (m_outbox.IsEmpty())
    {
        Abandon();
    }
}

void
QuicConnection::OnPeerClosed(uint64_t id)
{
    m_outbox.Drop(id);
    if (const auto found = m_streams.find(id); found != m_streams.end())
    {
        const Ptr<QuicStream> stream(found->second);
        Forget(id);
        stream->End("stream closed by peer");
    }
}

void
QuicConnection::Receive(const Packet& packet)
{
    const Ptr<QuicConnection> self(this);
    auto datagram = QuicDatagram::Parse(packet);
    if (!datagram)
    {
        return;
    }
    if (datagram->packets.front().Has(QuicFrame::Type::CONNECTION_CLOSE))
    {
        Refuse();
        return;
    }
    m_silentSince = Simulator::Now();
    const bool wasComplete = GetHandshake().IsComplete();
    auto frames = m_packetizer.Receive(std::move(*datagram), packet.GetSize());
    if (!wasComplete && GetHandshake().IsComplete())
    {
        OpenWaitingStreams();
    }
    for (auto frame = frames.begin(); m_port && frame != frames.end(); ++frame)
    {
        Dispatch(std::move(*frame));
    }
    Pump();
    CloseIfDone();
}

void
QuicConnection::OpenWaitingStreams()
{
    // A listener may open and close streams.
    for (auto it = m_streams.begin(); it != m_streams.end();)
    {
        const uint64_t id = it->first;
        Ptr<QuicStream>(it->second)->ReportOpen();
        it = m_streams.upper_bound(id);
    }
}

void
QuicConnection::Dispatch(QuicFrame frame)
{
    const uint64_t id = frame.stream;
    const QuicRange range(id, id + STREAM_ID_STEP);
    const bool isNew = !GetHandshake().IsClient() && !boost::icl::contains(m_knownStreams, range);
    if (isNew)
    {
        m_knownStreams += range;
    }
    if (frame.type == QuicFrame::Type::RESET_STREAM)
    {
        OnPeerClosed(id);
        return;
    }
    if (const auto accept = isNew ? m_owner.FindListener(m_port) : nullptr)
    {
        accept(AddStream(id));
    }
    if (const auto found = m_streams.find(id); found != m_streams.end())
    {
        Ptr<QuicStream>(found->second)->Receive(std::move(frame));
    }
    else if (!m_outbox.Has(id) && frame.type != QuicFrame::Type::STREAM_FIN)
    {
        m_outbox.Reset(id); // The peer talks on a stream that is gone here
    }
}

void
QuicConnection::Refuse()
{
    End(GetHandshake().IsComplete() ? "connection closed by peer" : "connection refused");
}

void
QuicConnection::PumpSoon()
{
    m_pumpTimer.Set(Simulator::Now());
}

void
QuicConnection::Pump()
{
    if (!m_port)
    {
        return;
    }
    const bool wasWaiting = m_packetizer.IsWaiting();
    while (const auto datagram = m_packetizer.Next(m_key.id))
    {
        const bool first = !std::exchange(m_hasSent, true);
        if (!m_port->Send(datagram, m_key) && first)
        {
            End("no route or no free port");
            return;
        }
    }
    if (!wasWaiting && m_packetizer.IsWaiting())
    {
        m_silentSince = Simulator::Now();
    }
    m_timer.Set(Earliest(Earliest(m_packetizer.GetDeadline(), GetGiveUpTime()),
                         Earliest(GetNextPingTime(), GetIdleEnd())));
}

Deadline
QuicConnection::GetGiveUpTime() const
{
    return m_packetizer.IsWaiting() ? Deadline(m_silentSince + m_settings.peerTimeout)
                                    : std::nullopt;
}

Deadline
QuicConnection::GetNextPingTime() const
{
    return m_awaitingReply.empty() || m_packetizer.IsWaiting()
               ? std::nullopt
               : GetPingTime(m_silentSince, m_pings);
}

Deadline
QuicConnection::GetIdleEnd() const
{
    if (!m_outbox.IsEmpty())
    {
        return std::nullopt;
    }
    // A server waits longer, so that it does not close on a new stream that is under way.
    return m_lastStreamEnd + m_settings.idleTimeout +
           (GetHandshake().IsClient() ? Time(0) : m_settings.peerTimeout);
}

void
QuicConnection::OnTimer()
{
    if (HasPassed(GetGiveUpTime()))
    {
        End(GetHandshake().IsComplete() ? "connection lost" : "connection timed out");
    }
    else if (HasPassed(GetIdleEnd()))
    {
        Close();
    }
    else
    {
        if (HasPassed(GetNextPingTime()))
        {
            ++m_pings;
            m_packetizer.Ping();
        }
        Pump();
    }
}

void
QuicConnection::CloseIfDone()
{
    if (m_port && m_outbox.IsEmpty() &&
        (GetHandshake().IsClient() ? m_unwanted : !m_owner.FindListener(m_port)))
    {
        Close();
    }
}

void
QuicConnection::Close()
{
    m_port->SendReset(m_key);
    Abandon();
}

void
QuicConnection::Abandon()
{
    End({});
}

void
QuicConnection::End(const std::string& reason)
{
    if (!m_port)
    {
        return;
    }
    const Ptr<QuicConnection> self(this);
    std::exchange(m_port, nullptr)->Remove(m_key);
    m_timer.Stop();
    m_pumpTimer.Stop();
    m_owner.OnEnded(*this);

    // One listener may use another's stream, so all are cut off before any hears.
    std::vector<Ptr<QuicStream>> streams;
    for (const auto& [id, stream] : std::exchange(m_streams, {}))
    {
        streams.emplace_back(stream)->Detach();
    }
    for (const auto& stream : streams)
    {
        stream->End(reason);
    }
}

} // namespace ns3::llm
