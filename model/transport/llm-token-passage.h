// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TOKEN_PASSAGE_H
#define LLM_TOKEN_PASSAGE_H

#include "../common/llm-token-times.h"

namespace ns3::llm
{

/// The way of a reply's recorded tokens where no one delay describes it.
class TokenPassage
{
  public:
    virtual ~TokenPassage() = default;

    /// When the chunks of the server's record come out, in order. Those that never do are left out.
    virtual TokenTimes Carry(const TokenTimes& made) const = 0;
};

} // namespace ns3::llm

#endif // LLM_TOKEN_PASSAGE_H
