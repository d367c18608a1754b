// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_BLOCK_IDS_H
#define LLM_BLOCK_IDS_H

#include "ns3/llm-request.h"

#include <cstdint>
#include <string_view>
#include <vector>

// How traces say which prompts share text. Each function throws an LlmError whose text completes
// "the value ...".
namespace ns3::llm
{

/// The items of "[1,2,3]", "1 2 3" or "1|2|3". One that is not a whole number is hashed.
void ReadIdList(std::string_view text, std::vector<uint64_t>& ids);

/// Segments for one id a block, the last block perhaps partial or without an id. Ids beyond the
/// prompt are left out.
std::vector<LlmSegment> SegmentBlocks(const std::vector<uint64_t>& ids,
                                      uint32_t blockSize,
                                      uint32_t promptTokens);

/// Segments for one id a token: a hash of each block.
std::vector<LlmSegment> SegmentTokens(const std::vector<uint64_t>& ids,
                                      uint32_t blockSize,
                                      uint32_t promptTokens);

} // namespace ns3::llm

#endif // LLM_BLOCK_IDS_H
