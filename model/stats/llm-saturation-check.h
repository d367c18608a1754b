// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SATURATION_CHECK_H
#define LLM_SATURATION_CHECK_H

#include <deque>

namespace ns3::llm
{

/// Tells whether the queue grew for as long as requests were sent.
class SaturationCheck
{
  public:
    /// A request waited, on its way or at a server, between these times, in seconds.
    void Add(double sent, double leftQueue)
    {
        m_waits.push_back({sent, leftQueue});
    }

    bool IsSaturated() const;

  private:
    struct Wait
    {
        double from;
        double until;
    };

    std::deque<Wait> m_waits;
};

} // namespace ns3::llm

#endif // LLM_SATURATION_CHECK_H
