// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_LINK_METER_H
#define LLM_LINK_METER_H

#include "../io/llm-output-file.h"

#include "ns3/llm-summary.h"
#include "ns3/ptr.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace ns3::llm
{

/// One direction of a LinkTier over a run.
struct TierUsage
{
    std::string name;
    uint64_t links{0};
    double busyShare{0}; //!< The links' mean; not a number if no time passed
    double maxBusyShare{0};
    uint64_t drops{0};  //!< By full queues and queue disciplines
    uint64_t marks{0};  //!< For ECN
    uint64_t losses{0}; //!< On the wire: by error models and outages
};

void AddLinksTo(LlmSummary& summary, const std::vector<TierUsage>& tiers);

/// The rows of links.csv.
void WriteLinks(OutputFile& file, const std::vector<TierUsage>& tiers);

/// Measures the links of GetLinkTiers, from its construction until the last call of Extend.
class LinkMeter
{
  public:
    LinkMeter();
    ~LinkMeter();

    /// The time until now counts. It takes no longer with more links.
    void Extend();

    /// Warns if the run has outlasted a link's trace.
    std::vector<TierUsage> Finish() const;

  private:
    class Wire;
    struct Direction;

    int64_t m_start;
    std::shared_ptr<int64_t> m_end; //!< The devices' callbacks may outlive this object
    std::vector<Direction> m_directions;
};

} // namespace ns3::llm

#endif // LLM_LINK_METER_H
