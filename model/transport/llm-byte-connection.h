// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_BYTE_CONNECTION_H
#define LLM_BYTE_CONNECTION_H

#include "ns3/llm-transport.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace ns3
{

namespace llm
{
class MessageReader;
}

/**
 * @ingroup llm-serving
 * A connection over a reliable, ordered stream of bytes. A subclass needs SendBytes, Close and
 * Abandon, and calls the Report functions as things happen. Its Close and Abandon set m_state to
 * CLOSED. Any Report may make the application drop the connection, so hold a Ptr across the call.
 */
class LlmByteConnection : public LlmConnection
{
  public:
    LlmByteConnection();
    ~LlmByteConnection() override;

    bool IsOpen() const override;
    void Send(llm::Message message) override;

  protected:
    /// How far it has come.
    enum class State : uint8_t
    {
        OPENING, //!< The handshake goes on
        OPEN,    //!< Bytes can be sent
        CLOSED,  //!< For good
    };

    /**
     * Sends one message. Called only while open.
     * @param head its first bytes
     * @param size its length in all; the bytes after the head may be any, and need not be stored
     */
    virtual void SendBytes(std::vector<uint8_t> head, uint64_t size) = 0;

    /// Opens the connection, and tells the listener if there is one yet.
    void ReportOpen();

    /**
     * Gives the listener the messages that these bytes complete, for as long as it stays open.
     * @param data the next bytes of the stream; null for bytes that follow a head
     * @param size how many
     * @return false if they are malformed, after which the stream is of no use
     */
    bool ReportBytes(const uint8_t* data, std::size_t size);

    /// @param reason why it has closed; the listener hears it unless it closed the connection
    /// itself
    void ReportClosed(const std::string& reason);

    /// @param message one that the listener is about to get; for the module's own transports
    virtual void OnDelivery(const llm::Message& message);

    State m_state{State::OPENING}; //!< How far it has come

  private:
    std::unique_ptr<llm::MessageReader> m_reader; //!< Finds messages in the stream
};

} // namespace ns3

#endif // LLM_BYTE_CONNECTION_H
