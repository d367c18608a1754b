// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_MESSAGE_HEADER_H
#define LLM_MESSAGE_HEADER_H

#include "llm-bytes-header.h"

#include <ostream>

namespace ns3
{

/// The start of a message in a packet: its encoding, and perhaps some of its padding.
class LlmMessageHeader : public llm::BytesHeader
{
  public:
    using BytesHeader::BytesHeader;

    static TypeId GetTypeId();
    TypeId GetInstanceTypeId() const override;
    void Print(std::ostream& out) const override;
};

} // namespace ns3

#endif // LLM_MESSAGE_HEADER_H
