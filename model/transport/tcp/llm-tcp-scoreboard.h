// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_TCP_SCOREBOARD_H
#define LLM_TCP_SCOREBOARD_H

#include "ns3/nstime.h"

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <utility>
#include <vector>

namespace ns3
{
class TcpTxItem;
}

namespace ns3::llm
{

/// The packets that a sender has out, and which of them RACK (RFC 8985) takes for lost. Bytes are
/// counted from the connection's first, so that they never wrap.
class TcpScoreboard
{
  public:
    using Range = std::pair<uint64_t, uint64_t>;

    struct Entry
    {
        uint32_t GetSize() const
        {
            return static_cast<uint32_t>(end - start);
        }

        uint64_t start{0};
        uint64_t end{0};
        TcpTxItem* item{nullptr}; //!< In the socket's buffer
        Time sent;                //!< Last
        uint64_t order{0};        //!< Of that sending
        bool flying{true};        //!< Neither received nor waiting to be sent again
        bool sacked{false};
        bool repeated{false};
    };

    /// What one ACK shows. Round trips come only from packets that were sent once.
    struct Progress
    {
        uint32_t acked{0};     //!< Packets that left the board
        uint32_t delivered{0}; //!< Packets not known before to have arrived
        uint64_t deliveredBytes{0};
        bool sacked{false};
        bool original{false}; //!< Whether one of them was sent only once
        std::optional<Time> oldestRoundTrip;
        std::optional<Time> newestRoundTrip;
        std::vector<TcpTxItem*> sackedItems;
    };

    void Add(uint32_t bytes, TcpTxItem* item, Time now);

    Progress OnAck(uint64_t acked, const std::vector<Range>& sacks, Time now);

    /// Takes the round trip of the handshake, or of any packet.
    void OnRoundTrip(Time roundTrip);

    /// Marks each packet that is overdue by `allowance` although a later one has arrived.
    /// @return how long until all such packets are overdue; zero if none is left
    Time DetectLosses(Time now, Time allowance);

    /// Marks the first packet, and all that are a round trip old.
    void OnTimeout(Time now);

    /// Takes back the marks.
    void ForgetLosses();

    /// The first packet that waits to be sent again; null if there is none.
    Entry* FindLost();

    /// Joins to a packet those after it that have not arrived, up to `limit` bytes.
    Entry& Collapse(uint64_t start, uint32_t limit);

    void OnRepeat(Entry& entry, Time now);

    const std::deque<Entry>& GetEntries() const
    {
        return m_entries;
    }

    uint64_t GetAcked() const
    {
        return m_acked;
    }

    uint64_t GetSent() const
    {
        return m_sent;
    }

    uint32_t CountOut() const
    {
        return static_cast<uint32_t>(m_entries.size());
    }

    uint32_t CountSacked() const
    {
        return m_sacked;
    }

    /// Those that wait to be sent again.
    uint32_t CountLost() const
    {
        return static_cast<uint32_t>(m_lost.size());
    }

    uint32_t CountFlying() const
    {
        return CountOut() - m_sacked - CountLost();
    }

    uint32_t GetFlyingBytes() const
    {
        return m_flyingBytes;
    }

    Time GetLeastRoundTrip() const
    {
        return m_leastRoundTrip;
    }

    bool HasSeenReordering() const
    {
        return m_reordered;
    }

  private:
    /// The first that starts at or after that byte.
    std::deque<Entry>::iterator Find(uint64_t start);

    void Sack(Range range, Time now, Progress& progress);
    void Deliver(Entry& entry, Time now, Progress& progress);
    void MarkLost(Entry& entry);

    /// Makes it count neither as flying nor as lost.
    void Withdraw(Entry& entry);

    /// Makes it count as flying.
    void Launch(Entry& entry);

    std::deque<Entry> m_entries;
    std::set<uint64_t> m_lost; //!< Their starts
    uint64_t m_acked{0};
    uint64_t m_sent{0};
    uint32_t m_sacked{0};
    uint32_t m_flyingBytes{0};
    std::vector<Range> m_lastSacks; //!< Most of an ACK's blocks repeat those of the last

    /// The order and start of each sending, oldest first. Stale ones go when they reach the front.
    std::deque<std::pair<uint64_t, uint64_t>> m_sendings;
    uint64_t m_lastOrder{0};

    uint64_t m_arrivedOrder{0}; //!< The latest sending that has arrived
    uint64_t m_arrivedEnd{0};   //!< The highest byte that had arrived before this ACK
    Time m_roundTrip;           //!< The last seen
    Time m_leastRoundTrip{Time::Max()};
    bool m_reordered{false};
};

} // namespace ns3::llm

#endif // LLM_TCP_SCOREBOARD_H
