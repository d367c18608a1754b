// SPDX-License-Identifier: GPL-2.0-only

#include "llm-quic-buffers.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

void
QuicSendBuffer::Append(Bytes head, uint64_t size)
{
    m_heads.emplace(m_end, std::move(head));
    m_end += size;
}

void
QuicSendBuffer::Fill(QuicFrame& frame, size_t room)
{
    const auto next = m_lost.empty() ? QuicRange(m_next, m_end) : *m_lost.begin();
    frame.offset = next.lower();
    frame.length = std::min<uint64_t>(next.upper() - next.lower(), room);
    frame.length = std::min(frame.length, room - (frame.GetSize() - frame.length));
    const uint64_t end = frame.offset + frame.length;
    m_lost -= QuicRange(frame.offset, end);
    m_unacknowledged += QuicRange(frame.offset, end);
    m_next = std::max(m_next, end);

    frame.data.resize(frame.length);
    auto head = m_heads.upper_bound(frame.offset);
    for (head = head == m_heads.begin() ? head : std::prev(head);
         head != m_heads.end() && head->first < end;
         ++head)
    {
        const uint64_t from = std::max(head->first, frame.offset);
        const uint64_t to = std::min<uint64_t>(head->first + head->second.size(), end);
        if (from < to)
        {
            std::copy_n(&head->second[from - head->first],
                        to - from,
                        &frame.data[from - frame.offset]);
        }
    }
}

void
QuicSendBuffer::OnAcknowledged(const QuicFrame& frame)
{
    const QuicRange range(frame.offset, frame.offset + frame.length);
    m_unacknowledged -= range;
    m_lost -= range;
    const uint64_t oldest = m_unacknowledged.empty() ? m_next : m_unacknowledged.begin()->lower();
    while (!m_heads.empty() && m_heads.begin()->first + m_heads.begin()->second.size() <= oldest)
    {
        m_heads.erase(m_heads.begin());
    }
}

void
QuicSendBuffer::OnLost(const QuicFrame& frame)
{
    m_lost += m_unacknowledged & QuicRange(frame.offset, frame.offset + frame.length);
}

bool
QuicSendBuffer::HasData() const
{
    return m_next < m_end || !m_lost.empty();
}

bool
QuicSendBuffer::IsAcknowledged() const
{
    return m_next == m_end && m_unacknowledged.empty();
}

void
QuicReceiveBuffer::Add(QuicFrame frame)
{
    if (frame.type == QuicFrame::Type::STREAM_FIN)
    {
        m_end = frame.offset + frame.length;
    }
    if (auto& kept = m_early[frame.offset]; kept.size() < frame.length)
    {
        kept = std::move(frame.data);
    }
}

std::optional<Bytes>
QuicReceiveBuffer::Take()
{
    while (!m_early.empty() && m_early.begin()->first <= m_next)
    {
        auto node = m_early.extract(m_early.begin());
        auto& bytes = node.mapped();
        if (const uint64_t known = m_next - node.key(); known < bytes.size())
        {
            bytes.erase(bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(known));
            m_next += bytes.size();
            return std::move(bytes);
        }
    }
    return std::nullopt;
}

} // namespace ns3::llm
