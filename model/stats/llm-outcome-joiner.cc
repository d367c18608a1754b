// SPDX-License-Identifier: GPL-2.0-only

#include "llm-outcome-joiner.h"

#include <utility>

namespace ns3::llm
{

void
ServerReports::Add(const LlmServerOutcome& outcome)
{
    (outcome.prefillServer && !outcome.server ? m_prefill : m_reply) =
        MakePooled<LlmServerOutcome>(outcome);
}

void
ServerReports::Complete(LlmClientOutcome& outcome) const
{
    if (!m_reply && !m_prefill)
    {
        return;
    }
    auto& server = outcome.server.emplace(m_reply ? *m_reply : *m_prefill);
    if (m_reply && m_prefill && m_reply->prefillServer)
    {
        server.MergePrefill(*m_prefill);
    }
    // Only the server knows why it never started a request.
    if (outcome.status == LlmStatus::UNFINISHED && server.status == LlmStatus::UNFINISHED &&
        !server.reason.empty())
    {
        outcome.reason = server.reason;
        outcome.reasonCode = server.reasonCode;
    }
}

OutcomeJoiner::OutcomeJoiner(AttemptSink sink)
    : m_sink(std::move(sink))
{
}

void
OutcomeJoiner::AddArrival(uint64_t uid)
{
    auto& entry = m_entries[uid];
    ++entry.serversAtWork;
    MoveTo(m_atServer, entry);
}

void
OutcomeJoiner::AddServerOutcome(uint64_t uid, const LlmServerOutcome& outcome)
{
    auto& entry = m_entries[uid];
    entry.reports.Add(outcome);
    if (entry.serversAtWork > 0 && --entry.serversAtWork > 0)
    {
        return;
    }
    if (entry.passedOn)
    {
        m_entries.erase(uid);
    }
    else if (entry.list && entry.reports.HasReply())
    {
        Release(uid);
    }
    else
    {
        MoveTo(m_unclaimed, entry);
    }
}

void
OutcomeJoiner::AddClientOutcome(const LlmRequest& request,
                                const LlmClientOutcome& outcome,
                                Time now)
{
    if (outcome.server)
    {
        const auto found = m_entries.find(request.uid);
        if (found != m_entries.end() && found->second.serversAtWork > 0)
        {
            found->second.passedOn = true;
        }
        else if (found != m_entries.end())
        {
            m_entries.erase(found);
        }
        m_sink(request, outcome, now);
        return;
    }
    auto& entry = m_entries[request.uid];
    entry.list = entry.serversAtWork > 0 ? &m_atServer : &m_unclaimed;
    entry.attempt = entry.list->insert(entry.list->end(), {request, outcome, now});
    entry.attempt->request.segments = std::vector<LlmSegment>();
    entry.attempt->outcome.tokenTimes.reset();
    if (entry.serversAtWork == 0 && entry.reports.HasReply())
    {
        Release(request.uid);
    }
    while (m_unclaimed.size() > MAX_UNCLAIMED)
    {
        Release(m_unclaimed.front().request.uid);
    }
}

void
OutcomeJoiner::Flush()
{
    for (auto* list : {&m_unclaimed, &m_atServer})
    {
        while (!list->empty())
        {
            Release(list->front().request.uid);
        }
    }
}

void
OutcomeJoiner::MoveTo(Waiting& list, Entry& entry)
{
    if (entry.list)
    {
        list.splice(list.end(), *std::exchange(entry.list, &list), entry.attempt);
    }
}

void
OutcomeJoiner::Release(uint64_t uid)
{
    const auto node = m_entries.extract(uid);
    const Entry& entry = node.mapped();
    entry.reports.Complete(entry.attempt->outcome);
    m_sink(entry.attempt->request, entry.attempt->outcome, entry.attempt->end);
    entry.list->erase(entry.attempt);
}

} // namespace ns3::llm
