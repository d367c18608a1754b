// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_MESSAGE_H
#define LLM_MESSAGE_H

#include "../common/llm-token-times.h"

#include "ns3/address.h"
#include "ns3/llm-outcome.h"
#include "ns3/llm-request.h"

#include <cstdint>
#include <memory>
#include <variant>

namespace ns3::llm
{

/// One leg of a security handshake. The receiver of a call answers with another.
struct HelloMessage
{
};

/// Asks for a reply. The whole request goes on the wire.
struct RequestMessage
{
    enum class Stage : uint8_t
    {
        WHOLE,   //!< Prefill and decode
        PREFILL, //!< Compute the prompt, and hold its KV cache until it has been fetched
        DECODE,  //!< Fetch the KV cache from `prefillServer`, then decode
    };

    std::shared_ptr<const LlmRequest> request;
    Stage stage{Stage::WHOLE};
    bool stream{true};                 //!< Tokens as they are made, not all at the end
    bool firstTokenFromPrefill{false}; //!< Which stage gives the first token
    bool acceptsLaterTokens{false};    //!< See TokensMessage::later. Never on the wire
    uint32_t router{0};                //!< Names the router that sent it; 0 from a client
    Address prefillServer;             //!< With DECODE: an IPv4 or IPv6 socket address
};

/// A chunk of a reply. A reply is any number of these, then one that has an outcome.
struct TokensMessage
{
    uint32_t firstIndex{0}; //!< How many tokens came before
    uint32_t count{0};      //!< May be 0

    /// Ends the reply. Its status and reason say how.
    std::shared_ptr<const LlmServerOutcome> outcome;

    // The rest is for transports without packets, and never on the wire.

    /// In a reply's first chunk: a live record of all tokens after this chunk, which then get no
    /// messages of their own. The reply's last message has a count of 0.
    std::shared_ptr<const TokenTimes> later;
    Time laterDelay;          //!< To add to the times in `later`; each hop adds its own
    uint32_t tokenBytes{0};   //!< Size of a message with one token; 0 unless streamed
    uint32_t streamsAhead{0}; //!< In a first chunk: other replies that the same step feeds
};

/// The prefill stage is done and the KV cache is ready. The reply ends once it has been fetched.
struct PrefillDoneMessage
{
    std::shared_ptr<const LlmServerOutcome> outcome;
};

/// One leg of the transfer of a KV cache between servers.
struct KvMessage
{
    enum class Kind : uint8_t
    {
        FETCH,    //!< Decode to prefill
        DATA,     //!< The cache; the message's size is that of the data
        MISSING,  //!< The prefill server does not hold it
        RECEIVED, //!< Decode to prefill: the blocks may go
    };

    Kind kind{Kind::FETCH};
    uint64_t uid{0};
};

/// Router to server: report changes in load on this connection, at most once an interval.
struct SubscribeMessage
{
    Time interval;
    uint32_t router{0}; //!< As in its requests
};

/// Server to router.
struct LoadMessage
{
    uint32_t requests{0};    //!< Open at the server, from all sources
    uint32_t ownRequests{0}; //!< Those of them that came from the subscriber
};

/// What applications say to each other.
struct Message
{
    std::variant<HelloMessage,
                 RequestMessage,
                 TokensMessage,
                 PrefillDoneMessage,
                 KvMessage,
                 SubscribeMessage,
                 LoadMessage>
        body;

    /// Bytes of transport payload that it stands for. Its encoding is padded to this size, and is
    /// longer only if it does not fit. A received message has the size that was sent.
    uint64_t bytes{0};
};

} // namespace ns3::llm

#endif // LLM_MESSAGE_H
