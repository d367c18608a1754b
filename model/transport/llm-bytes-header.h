// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_BYTES_HEADER_H
#define LLM_BYTES_HEADER_H

#include "../io/llm-bytes.h"

#include "ns3/header.h"
#include "ns3/packet.h"

#include <utility>

namespace ns3::llm
{

/// Bytes that are encoded already, added to a packet as a header so that Packet::Print can show
/// them. A subclass has a TypeId and Print.
class BytesHeader : public Header
{
  public:
    explicit BytesHeader(Bytes bytes = {})
        : m_bytes(std::move(bytes))
    {
    }

    Ptr<Packet> ToPacket() const
    {
        auto packet = Create<Packet>();
        packet->AddHeader(*this);
        return packet;
    }

    uint32_t GetSerializedSize() const override
    {
        return m_bytes.size();
    }

    void Serialize(Buffer::Iterator start) const override
    {
        start.Write(m_bytes.data(), m_bytes.size());
    }

    uint32_t Deserialize(Buffer::Iterator start) override
    {
        auto end = start;
        end.Next(start.GetRemainingSize());
        return Deserialize(start, end);
    }

    uint32_t Deserialize(Buffer::Iterator start, Buffer::Iterator end) override
    {
        m_bytes.resize(start.GetDistanceFrom(end));
        start.Read(m_bytes.data(), m_bytes.size());
        return m_bytes.size();
    }

  protected:
    Bytes m_bytes;
};

} // namespace ns3::llm

#endif // LLM_BYTES_HEADER_H
