// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SYNTHETIC_WORKLOAD_H
#define LLM_SYNTHETIC_WORKLOAD_H

#include "ns3/llm-paced-workload.h"

#include <cstdint>
#include <memory>
#include <string>

namespace ns3
{

namespace llm
{
struct Content;
}

/**
 * @ingroup llm-serving
 * Requests or conversations with random lengths, in one class or a mix of several.
 */
class LlmSyntheticWorkload : public LlmPacedWorkload
{
  public:
    /// @return the object TypeId
    static TypeId GetTypeId();

    LlmSyntheticWorkload();
    ~LlmSyntheticWorkload() override;

  private:
    std::string AddSources(llm::Feed& feed, uint32_t clients) override;

    std::unique_ptr<llm::Content> m_content; //!< The attributes
};

} // namespace ns3

#endif // LLM_SYNTHETIC_WORKLOAD_H
