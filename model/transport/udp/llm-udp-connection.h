// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_UDP_CONNECTION_H
#define LLM_UDP_CONNECTION_H

#include "../llm-sockets.h"
#include "../llm-wire.h"
#include "llm-udp-sender.h"

#include "ns3/event-id.h"
#include "ns3/llm-byte-connection.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

namespace ns3::llm
{

class UdpPort;

struct UdpSettings
{
    Time peerTimeout;
    uint32_t repeatBytes{0};
};

/// Reliable, ordered messages over UDP. It acknowledges each datagram at once.
class UdpConnection : public LlmByteConnection
{
  public:
    UdpConnection(std::shared_ptr<UdpPort> port,
                  const Address& peer,
                  uint32_t id,
                  const UdpSettings& settings);
    ~UdpConnection() override;

    /// Starts the handshake.
    void Connect();

    /// For the end that received the first datagram.
    void Accept();

    void Receive(Datagram& datagram);

    /// The peer's node says that its port is closed.
    void Refuse();

    void Send(Message message) override;
    void Close() override;
    void Abandon() override;

  private:
    void SendBytes(Bytes head, uint64_t size) override;
    void OnDelivery(const Message& message) override;

    /// Keeps the pieces, and prepares their acknowledgement.
    void Store(Datagram& datagram);

    void Consume(const Piece& piece);

    /// Sends what is due, and sets the timer. Returns false if there is no route.
    bool Pump();

    bool Transmit(Datagram datagram);

    /// When to probe, ping or give up.
    std::optional<Time> GetDeadline() const;

    void SetTimer();
    void OnTimer();
    void Fail(const std::string& reason);

    std::shared_ptr<UdpPort> m_port; //!< Null once nothing more is sent
    Address m_peer;
    uint32_t m_id;
    Time m_peerTimeout;
    UdpSender m_sender;

    uint32_t m_expected{0};            //!< Position of the next piece to consume
    std::map<uint32_t, Piece> m_early; //!< Pieces not yet consumed
    Acknowledgement m_due;

    EventId m_timer;
    Time m_silentSince; //!< Since when an answer is owed, or the peer was last heard
    Time m_lastSent;    //!< Of a datagram that needs an answer
    uint32_t m_probes{0};
    bool m_awaitingReply{false};
    std::optional<uint32_t> m_tokensToSend; //!< In the message that is being encoded
    uint32_t m_pings{0};                    //!< Since the last message
};

} // namespace ns3::llm

#endif // LLM_UDP_CONNECTION_H
