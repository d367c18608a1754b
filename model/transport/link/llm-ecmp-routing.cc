// SPDX-License-Identifier: GPL-2.0-only

#include "llm-ecmp-routing.h"

#include "ns3/hash.h"
#include "ns3/packet.h"

#include <array>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmIpv4EcmpRouting);
NS_OBJECT_ENSURE_REGISTERED(LlmIpv6EcmpRouting);

namespace
{

template <typename IpHeader>
uint64_t
HashEnds(const Ptr<const Packet>& packet, const IpHeader& header, bool isFragment)
{
    constexpr std::size_t ADDRESS_BYTES = 16;
    constexpr uint32_t PORTS_BYTES = 4;
    std::array<uint8_t, 2 * ADDRESS_BYTES + PORTS_BYTES> key{};
    header.GetSource().Serialize(key.data());
    header.GetDestination().Serialize(&key[ADDRESS_BYTES]);
    if (packet && !isFragment)
    {
        packet->CopyData(&key[2 * ADDRESS_BYTES], PORTS_BYTES);
    }
    return Hash64(reinterpret_cast<const char*>(key.data()), key.size());
}

} // namespace

uint64_t
llm::HashFlow(const Ptr<const Packet>& packet, const Ipv4Header& header)
{
    return HashEnds(packet, header, !header.IsLastFragment() || header.GetFragmentOffset() > 0);
}

uint64_t
llm::HashFlow(const Ptr<const Packet>& packet, const Ipv6Header& header)
{
    return HashEnds(packet, header, header.GetNextHeader() == Ipv6Header::IPV6_EXT_FRAGMENTATION);
}

TypeId
LlmIpv4EcmpRouting::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmIpv4EcmpRouting").SetParent<Ipv4StaticRouting>().SetGroupName("LlmServing");
    return tid;
}

TypeId
LlmIpv6EcmpRouting::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmIpv6EcmpRouting").SetParent<Ipv6StaticRouting>().SetGroupName("LlmServing");
    return tid;
}

} // namespace ns3
