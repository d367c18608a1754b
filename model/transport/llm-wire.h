// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_WIRE_H
#define LLM_WIRE_H

#include "../io/llm-bytes.h"
#include "llm-message.h"

#include <cstdint>

// On the wire a message is its encoding, then zeros up to Message::bytes. The encoding is "LM", the
// format's version (1 byte), the message's type (1), the encoding's length (4), Message::bytes (8),
// and the fields.
namespace ns3::llm
{

/// Bytes of transport payload, padding included.
uint64_t GetWireSize(const Message& message);

/// The message without its padding.
Bytes Encode(const Message& message);

/// Reads the encoding at the start of the bytes. Returns false if that is not whole and sound.
bool Decode(const Bytes& bytes, Message& message);

/// Finds messages in a stream of bytes. It keeps encodings, and only counts padding.
class MessageReader
{
  public:
    enum class Result : uint8_t
    {
        INCOMPLETE, //!< All the input was used
        MESSAGE,
        MALFORMED, //!< The stream is of no further use
    };

    /// Reads up to the end of the next message.
    Result Read(ByteCursor& input, Message& message);

  private:
    /// Moves input to the encoding until that has `size` bytes. Returns whether it has.
    bool Fill(ByteCursor& input, size_t size);

    Bytes m_encoding;
    uint32_t m_length{0}; //!< Of the encoding; 0 until known
    uint64_t m_padding{0};
};

} // namespace ns3::llm

#endif // LLM_WIRE_H
