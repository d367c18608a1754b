// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_HTTP2_SESSION_H
#define LLM_HTTP2_SESSION_H

#include "../llm-message.h"

#include "ns3/event-id.h"
#include "ns3/llm-transport.h"

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

namespace ns3::llm
{

/// One end of an HTTP/2 connection (RFC 9113): streams that share the connection below, so that
/// whatever holds that up holds up all of them. Each stream is an LlmConnection to its application.
///
/// Messages are cut into frames of at most 16,384 bytes, and streams with data take turns, a frame
/// each. A frame needs room in its stream's window and in the connection's. The receiver reads at
/// once, and gives the room back when half a window has been used.
///
/// Applications keep an idle stream for their next request, where HTTP/2 would open a new one. So a
/// request resets its stream's windows, and closing an idle stream sends no frame of its own.
class Http2Session : public SimpleRefCount<Http2Session>, private LlmConnection::Listener
{
  public:
    /// The client's end, over a connection that may still be opening.
    /// @param keepAlive how long it stays when a cancellation has left it without streams
    Http2Session(Ptr<LlmConnection> below, const Http2SettingsMessage& settings, Time keepAlive);

    /// The server's end, over a connection on which the client's settings have just come.
    /// @param onClosed called when the connection below has closed, unless by Close
    Http2Session(Ptr<LlmConnection> below,
                 const Http2SettingsMessage& settings,
                 LlmTransport::AcceptCallback accept,
                 std::function<void()> onClosed);

    ~Http2Session() override;
    Http2Session(const Http2Session&) = delete;
    Http2Session& operator=(const Http2Session&) = delete;

    /// At the client's end, while it is not closed.
    Ptr<LlmConnection> OpenStream();

    size_t GetStreamCount() const
    {
        return m_streams.size();
    }

    bool IsClosed() const
    {
        return !m_below;
    }

    /// Closes the connection below, and every stream.
    void Close();

  private:
    class Stream;

    /// Flow control, both ways, of a stream or of the connection.
    struct Windows
    {
        uint64_t room{0}; //!< Bytes that may be sent
        uint32_t used{0}; //!< Bytes received and not yet given back
    };

    void OnOpen() override;
    void OnMessage(Message& message) override;
    void OnClosed(const std::string& reason) override;

    void OnData(const Http2FrameMessage& frame);

    /// Null if it has gone.
    Ptr<Stream> Find(uint32_t id) const;

    void Consume(Windows& windows, uint32_t stream, uint32_t bytes);

    /// Gives the stream a turn, if it has data and none yet, and sends all that the windows allow.
    void Pump(Stream* stream);

    void SendFrame(Http2FrameMessage frame);
    void Remove(Stream& stream, bool tellPeer);
    void End(const std::string& reason);

    Ptr<LlmConnection> m_below; //!< Null once closed
    Http2SettingsMessage m_settings;
    uint32_t m_sendWindow;
    uint32_t m_receiveWindow;
    Time m_keepAlive;
    LlmTransport::AcceptCallback m_accept; //!< Empty at the client
    std::function<void()> m_onClosed;

    std::map<uint32_t, Stream*> m_streams;
    std::deque<uint32_t> m_turns;
    std::vector<uint32_t> m_closedUntold;
    uint32_t m_lastId{0};
    Windows m_windows;
    EventId m_expiry;
};

} // namespace ns3::llm

#endif // LLM_HTTP2_SESSION_H
