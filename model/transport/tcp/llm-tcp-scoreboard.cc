// SPDX-License-Identifier: GPL-2.0-only

#include "llm-tcp-scoreboard.h"

#include <algorithm>

namespace ns3::llm
{

void
TcpScoreboard::Add(uint32_t bytes, TcpTxItem* item, Time now)
{
    m_entries.push_back({m_sent, m_sent + bytes, item, now, ++m_lastOrder});
    m_sendings.emplace_back(m_lastOrder, m_sent);
    m_sent += bytes;
    m_flyingBytes += bytes;
}

TcpScoreboard::Progress
TcpScoreboard::OnAck(uint64_t acked, const std::vector<Range>& sacks, Time now)
{
    Progress progress;
    bool ambiguous = false;
    for (; !m_entries.empty() && m_entries.front().end <= acked; m_entries.pop_front())
    {
        auto& entry = m_entries.front();
        ++progress.acked;
        ambiguous = ambiguous || entry.repeated;
        if (entry.sacked)
        {
            --m_sacked;
        }
        else
        {
            Deliver(entry, now, progress);
        }
    }
    if (ambiguous)
    {
        progress.oldestRoundTrip = progress.newestRoundTrip = std::nullopt;
    }
    if (!m_entries.empty() && m_entries.front().start < acked)
    {
        auto& entry = m_entries.front();
        m_flyingBytes -= entry.flying ? static_cast<uint32_t>(acked - entry.start) : 0;
        if (m_lost.erase(entry.start) > 0)
        {
            m_lost.insert(acked);
        }
        entry.start = acked;
    }
    m_acked = std::max(m_acked, acked);
    while (!m_sendings.empty() && m_sendings.front().second < m_acked &&
           (m_entries.empty() || m_sendings.front().first != m_entries.front().order))
    {
        m_sendings.pop_front();
    }

    for (const auto& range : sacks)
    {
        Sack(range, now, progress);
    }
    for (const auto& range : sacks)
    {
        m_arrivedEnd = std::max(m_arrivedEnd, range.second);
    }
    m_lastSacks = sacks;
    return progress;
}

void
TcpScoreboard::Sack(Range range, Time now, Progress& progress)
{
    auto entry = Find(range.first);
    for (const auto& [start, end] : m_lastSacks)
    {
        if (start <= range.first && range.first < end)
        {
            // A packet may reach over the end of the old block.
            const auto known = Find(end);
            entry = known > entry ? known - 1 : entry;
        }
    }
    for (; entry != m_entries.end() && entry->end <= range.second; ++entry)
    {
        if (!entry->sacked)
        {
            Deliver(*entry, now, progress);
            entry->sacked = progress.sacked = true;
            ++m_sacked;
            progress.sackedItems.push_back(entry->item);
        }
    }
}

void
TcpScoreboard::Deliver(Entry& entry, Time now, Progress& progress)
{
    Withdraw(entry);
    ++progress.delivered;
    progress.deliveredBytes += entry.GetSize();
    const Time age = now - entry.sent;
    if (!entry.repeated)
    {
        progress.original = true;
        progress.oldestRoundTrip = progress.oldestRoundTrip.value_or(age);
        progress.newestRoundTrip = age;
        m_reordered = m_reordered || entry.end < m_arrivedEnd;
        OnRoundTrip(age);
    }
    // An answer that comes too soon is to an earlier sending.
    if (age >= m_leastRoundTrip)
    {
        m_roundTrip = age;
        m_arrivedOrder = std::max(m_arrivedOrder, entry.order);
    }
}

void
TcpScoreboard::OnRoundTrip(Time roundTrip)
{
    m_leastRoundTrip = Min(m_leastRoundTrip, roundTrip);
}

Time
TcpScoreboard::DetectLosses(Time now, Time allowance)
{
    Time wait;
    for (size_t i = 0; i < m_sendings.size() && m_sendings[i].first < m_arrivedOrder;)
    {
        const auto entry = Find(m_sendings[i].second);
        if (entry != m_entries.end() && entry->order == m_sendings[i].first && entry->flying)
        {
            const Time left = entry->sent + m_roundTrip + allowance - now;
            if (left.IsStrictlyPositive())
            {
                wait = left;
            }
            else
            {
                MarkLost(*entry);
            }
        }
        if (wait.IsZero())
        {
            m_sendings.pop_front();
        }
        else
        {
            ++i;
        }
    }
    return wait;
}

void
TcpScoreboard::OnTimeout(Time now)
{
    // A receiver that reports the first packet and does not acknowledge it has dropped it.
    const bool reneged = m_entries.front().sacked;
    for (auto& entry : m_entries)
    {
        m_sacked -= reneged && std::exchange(entry.sacked, false) ? 1 : 0;
        if (!entry.sacked && (reneged || entry.start == m_acked || now - entry.sent >= m_roundTrip))
        {
            MarkLost(entry);
        }
    }
    m_lastSacks.clear();
}

void
TcpScoreboard::ForgetLosses()
{
    m_sendings.clear();
    for (auto& entry : m_entries)
    {
        if (!entry.sacked)
        {
            Launch(entry);
            m_sendings.emplace_back(entry.order, entry.start);
        }
    }
    std::sort(m_sendings.begin(), m_sendings.end());
}

TcpScoreboard::Entry*
TcpScoreboard::FindLost()
{
    return m_lost.empty() ? nullptr : &*Find(*m_lost.begin());
}

TcpScoreboard::Entry&
TcpScoreboard::Collapse(uint64_t start, uint32_t limit)
{
    const auto first = Find(start);
    auto last = first + 1;
    for (; last != m_entries.end() && !last->sacked && last->end - start <= limit; ++last)
    {
        Withdraw(*last);
        m_flyingBytes += first->flying ? last->GetSize() : 0;
        first->end = last->end;
    }
    return *(m_entries.erase(first + 1, last) - 1);
}

void
TcpScoreboard::OnRepeat(Entry& entry, Time now)
{
    Launch(entry);
    entry.repeated = true;
    entry.sent = now;
    entry.order = ++m_lastOrder;
    m_sendings.emplace_back(entry.order, entry.start);
}

std::deque<TcpScoreboard::Entry>::iterator
TcpScoreboard::Find(uint64_t start)
{
    return std::partition_point(m_entries.begin(), m_entries.end(), [start](const Entry& entry) {
        return entry.start < start;
    });
}

void
TcpScoreboard::MarkLost(Entry& entry)
{
    Withdraw(entry);
    m_lost.insert(entry.start);
}

void
TcpScoreboard::Withdraw(Entry& entry)
{
    if (std::exchange(entry.flying, false))
    {
        m_flyingBytes -= entry.GetSize();
    }
    else
    {
        m_lost.erase(entry.start);
    }
}

void
TcpScoreboard::Launch(Entry& entry)
{
    Withdraw(entry);
    entry.flying = true;
    m_flyingBytes += entry.GetSize();
}

} // namespace ns3::llm
