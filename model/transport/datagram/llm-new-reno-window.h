// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_NEW_RENO_WINDOW_H
#define LLM_NEW_RENO_WINDOW_H

#include <algorithm>

namespace ns3::llm
{

/// NewReno's congestion window, in any unit. The sender decides when a recovery period ends.
class NewRenoWindow
{
  public:
    /// @param datagram the size of a full one
    NewRenoWindow(double datagram, double first, double largest)
        : m_datagram(datagram),
          m_largest(largest),
          m_size(first),
          m_slowStartLimit(largest)
    {
    }

    double Get() const
    {
        return m_size;
    }

    void Grow(double acknowledged)
    {
        const bool slowStart = m_size < m_slowStartLimit;
        m_size = std::min(m_largest,
                          m_size + (slowStart ? acknowledged : m_datagram * acknowledged / m_size));
    }

    void Halve()
    {
        m_size = m_slowStartLimit = std::max(2 * m_datagram, m_size / 2);
    }

    /// Begins slow start again from the least window.
    void Collapse()
    {
        m_size = 2 * m_datagram;
    }

  private:
    double m_datagram;
    double m_largest;
    double m_size;
    double m_slowStartLimit;
};

} // namespace ns3::llm

#endif // LLM_NEW_RENO_WINDOW_H
