// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_KV_CACHE_H
#define LLM_KV_CACHE_H

#include "llm-prefix-index.h"

#include "ns3/assert.h"
#include "ns3/llm-request.h"
#include "ns3/object.h"

#include <cstdint>
#include <vector>

namespace ns3
{

namespace llm
{

/// The memory of one request.
struct KvHolding
{
    /// The blocks up to `end` that follow the span before.
    struct Span
    {
        uint64_t key;
        uint32_t end;
    };

    uint32_t blocks{0};      //!< Held in all
    uint32_t named{0};       //!< The first so many are held through the prefix index
    uint32_t sharedEnd{0};   //!< Where the text that others may share ends
    std::vector<Span> spans; //!< Empty until the request meets the prefix cache
};

} // namespace llm

/// The token memory of an engine, in blocks. Without paging, a block is one token.
///
/// Blocks have no identity: they are counted. Only full blocks of text that others may share get a
/// name, in the PrefixIndex. A named block that nobody holds counts as free, and can be hit until
/// Allocate needs its room. Used blocks are those that are held, each counted once however many
/// share it, and never exceed the capacity.
class LlmKvCache : public Object
{
  public:
    /// What the prefix cache has of a request.
    struct Hit
    {
        uint32_t blocks{0};
        uint32_t idleBlocks{0}; //!< Those of them that count as free until they are held
    };

    static TypeId GetTypeId();

    /// Called once. `defaultCapacity` applies unless the attribute is set; 0 is unlimited.
    void Start(bool paged, uint64_t defaultCapacity);

    uint32_t GetBlockSize() const
    {
        return m_unit;
    }

    uint32_t CountBlocks(uint32_t tokens) const
    {
        return (tokens + m_unit - 1) / m_unit;
    }

    bool IsLimited() const
    {
        return m_totalBlocks != UNLIMITED;
    }

    /// In tokens; 0 if unlimited.
    uint64_t GetCapacity() const
    {
        return IsLimited() ? m_totalBlocks * m_unit : 0;
    }

    uint64_t GetUsedBlocks() const
    {
        return m_usedBlocks;
    }

    uint64_t GetFreeBlocks() const
    {
        return m_totalBlocks - m_usedBlocks;
    }

    /// Takes free blocks, evicting as needed. The caller adds them to holdings.
    void Allocate(uint64_t blocks)
    {
        NS_ASSERT(blocks <= GetFreeBlocks());
        m_usedBlocks += blocks;
        m_index.Trim(GetFreeBlocks());
    }

    /// Lets the request's shareable blocks be looked up and published.
    void Describe(llm::KvHolding& holding, const LlmRequest& request) const;

    /// The cached start of a text of so many tokens. Its last token is always computed.
    Hit Look(const llm::KvHolding& holding, uint32_t tokens) const;

    /// An empty holding takes the blocks of a hit.
    void Attach(llm::KvHolding& holding, const Hit& hit);

    /// Lets others hit the full, shareable blocks among the first so many tokens.
    void Publish(llm::KvHolding& holding, uint32_t tokens);

    /// Publishes, then frees every block.
    void Release(llm::KvHolding& holding, uint32_t tokens);

    /// As Release, but the request can also find its unshared blocks again, until they are evicted.
    void Suspend(llm::KvHolding& holding, uint32_t tokens, uint64_t serial);

    /// Forgets every block that nobody holds.
    void DropIdle();

  private:
    static constexpr uint64_t UNLIMITED = UINT64_MAX / 2;

    /// Holds blocks through the index up to `end`. Returns how many more the index has in use.
    uint32_t HoldNamed(llm::KvHolding& holding, uint32_t end);

    /// Turns held blocks up to `end` into named ones. A copy of an existing block is freed.
    void Name(llm::KvHolding& holding, uint32_t end);

    uint64_t m_capacity{0};
    uint32_t m_blockSize{0};
    bool m_prefixCache{true};

    bool m_caches{false};
    uint32_t m_unit{1};
    uint64_t m_totalBlocks{UNLIMITED};
    uint64_t m_usedBlocks{0};
    llm::PrefixIndex m_index;
};

} // namespace ns3

#endif // LLM_KV_CACHE_H
