// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_HASH_H
#define LLM_HASH_H

#include "ns3/llm-request.h"

#include <cstdint>

namespace ns3::llm
{

/// Mixes a value into a 64-bit hash. The constants are those of SplitMix64 (Steele et al., 2014).
inline uint64_t
MixHash(uint64_t hash, uint64_t value)
{
    const auto scramble = [](uint64_t x) {
        x += 0x9e3779b97f4a7c15;
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
        x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
        return x ^ (x >> 31);
    };
    return scramble(scramble(hash) ^ value);
}

/// Calls visit(key, end) for each segment until it returns false. `end` is the segment's end, in
/// tokens; `key` covers all text up to there, so equal ids after different prefixes differ.
template <typename Visitor>
void
ForEachPrefix(const LlmRequest& request, Visitor visit)
{
    uint64_t key = 0;
    uint64_t end = 0;
    for (const auto& segment : request.segments)
    {
        key = MixHash(key + end, segment.id);
        end += segment.tokens;
        if (!visit(key, end))
        {
            return;
        }
    }
}

} // namespace ns3::llm

#endif // LLM_HASH_H
