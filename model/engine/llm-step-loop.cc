// SPDX-License-Identifier: GPL-2.0-only

#include "llm-step-loop.h"

#include "../common/llm-events.h"
#include "../common/llm-reasons.h"

#include "ns3/llm-error.h"
#include "ns3/make-event.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

namespace
{

template <typename Trace, typename Value>
void
TraceChange(const Trace& trace, Value& last, Value value)
{
    if (last != value)
    {
        trace(std::exchange(last, value), value);
    }
}

} // namespace

StepLoop::StepLoop(LlmEngine& engine, const LlmScheduler::Rules& rules, uint32_t contextLength)
    : m_engine(engine),
      m_batch(rules, engine.m_maxBatch, *engine.m_kvCache, *engine.m_queueOrder),
      m_planner(m_batch, *engine.m_scheduler, contextLength),
      m_clock(m_batch, *engine.m_costModel)
{
}

StepLoop::~StepLoop()
{
    Disarm(m_timer.value_or(EventId()));
}

Job*
StepLoop::Submit(JobOrder order)
{
    StopSkipping();
    auto& job = m_jobs.emplace_back();
    static_cast<JobOrder&>(job) = std::move(order);
    const auto& request = *job.request;
    job.self = std::prev(m_jobs.end());
    job.serial = m_arrivals++;
    job.arrival = Simulator::Now();
    job.promptTokens = request.promptTokens;
    job.maxTokens = request.GetMaxTokens();
    job.client = request.client;
    job.priority = request.priority;
    job.outcome.arrived = job.arrival;
    const auto objection = FindObjection(job);

    if (job.role == JobOrder::Role::PREFILL)
    {
        job.maxTokens = 1;
        job.outcome.prefillServer = job.server;
    }
    else
    {
        job.outcome.server = job.server;
    }
    job.target = std::min(request.outputTokens, job.maxTokens);
    job.generated = job.role == JobOrder::Role::DECODE && job.firstTokenFromPrefill ? 1 : 0;
    if (m_batch.GetRules().holdReplies)
    {
        job.delivery = JobOrder::Delivery::NONE;
    }
    if (!job.sink)
    {
        m_sinkless[{request.uid, job.serial}] = &job;
    }
    if (objection.empty())
    {
        m_batch.Enqueue(job);
    }
    Wake();

    m_engine.m_arrivedTrace(request);
    if (!objection.empty() && !job.ended)
    {
        End(job, LlmStatus::REJECTED, objection);
    }
    TraceLevels();
    return job.ended ? nullptr : &job;
}

void
StepLoop::Resume(Job& job)
{
    job.place = Job::Place::FETCHED;
    Wake();
}

void
StepLoop::Withdraw(Job& job, LlmStatus status, const std::string& reason)
{
    StopSkipping();
    m_batch.Remove(job);
    if (!m_clock.IsStepping())
    {
        RequestFinish(false);
    }
    End(job, status, reason);
    TraceLevels();
}

void
StepLoop::Cancel(uint64_t uid)
{
    const auto found = m_sinkless.lower_bound({uid, 0});
    if (found != m_sinkless.end() && found->first.first == uid)
    {
        Withdraw(*found->second, LlmStatus::FAILED, "cancelled");
    }
}

void
StepLoop::Crash(const std::string& reason)
{
    StopSkipping();
    ClearTimer();
    m_clock.Abort();
    m_batch.ClearSeats();
    EndAll(LlmStatus::FAILED, reason);
    m_batch.GetMemory().DropIdle();
    TraceLevels();
}

void
StepLoop::ReportUnfinished()
{
    std::string reason = RUN_ENDED;
    const auto load = GetLoad();
    const auto running = m_batch.GetRunning().size();
    if (!load.busy && running > 0)
    {
        reason = m_engine.m_scheduler->GetInstanceTypeId().GetName() +
                 " gave the running requests no work and did not ask to be woken";
        LlmWarn(std::to_string(running + load.waiting) + " request(s) never finished: " + reason);
    }
    // Otherwise memory is held for KV transfers, which the scheduler cannot help.
    else if (!load.busy && load.waiting > 0 && load.kvTokens == 0)
    {
        reason = m_engine.m_scheduler->ExplainStranded();
        LlmWarn(std::to_string(load.waiting) + " request(s) were never started: " + reason);
    }
    EndAll(LlmStatus::UNFINISHED, reason);
}

void
StepLoop::ExpectListener()
{
    StopSkipping();
    if (m_engine.m_kvTokensTrace.IsEmpty())
    {
        m_traced.kvTokens = GetLoad().kvTokens;
    }
}

void
StepLoop::CatchUp()
{
    const int64_t now = Simulator::Now().GetTimeStep();
    m_clock.CatchUp(now);
    // Another engine may have taken this instant past the point where an event would have ended
    // the step.
    const auto phase = m_clock.IsRepeatDue(now) ? GetPhase(now) : Phase::OPEN;
    if (phase == Phase::FINISHED)
    {
        m_clock.DropRepeats();
        FinishStep(now);
    }
    else if (phase == Phase::FORMED)
    {
        m_clock.CatchUp(now + 1);
    }
}

void
StepLoop::StopSkipping()
{
    CatchUp();
    if (m_clock.DropRepeats())
    {
        SetTimer(m_clock.GetEnd() - Simulator::Now().GetTimeStep());
    }
}

LlmEngine::Stats
StepLoop::GetStats()
{
    CatchUp();
    auto stats = m_clock.GetStats();
    stats.preemptions = m_preemptions;
    return stats;
}

LlmEngine::Load
StepLoop::GetLoad()
{
    CatchUp();
    const auto& memory = m_batch.GetMemory();
    LlmEngine::Load load;
    load.waiting = m_batch.GetQueue().GetCount();
    load.seated = m_batch.GetSeatedCount();
    load.seats = m_batch.GetSeatCount();
    load.kvTokens = memory.GetUsedBlocks() * memory.GetBlockSize();
    load.kvCapacity = memory.GetCapacity();
    load.busy = m_clock.IsStepping() || IsDue() || m_timer.has_value();
    return load;
}

bool
StepLoop::FinishStep(int64_t now)
{
    if (m_clock.IsStepping())
    {
        if (m_clock.GetEnd() > now)
        {
            return false; // Asked for before this step began
        }
        m_clock.CatchUp(now);
        m_clock.End();
    }
    const auto& rules = m_batch.GetRules();
    m_yielded.clear();
    m_vacated.clear();
    m_batch.EndStep(now, MayCruise(), m_yielded);
    if (!rules.planAhead || rules.holdSeats)
    {
        m_batch.Vacate(m_vacated);
    }
    RequestForm();

    const auto& releasing = rules.holdReplies ? m_vacated : m_yielded;
    for (auto* job : releasing)
    {
        const bool headStart = job->role == JobOrder::Role::DECODE && job->firstTokenFromPrefill;
        ReleaseTokens(*job, rules.holdReplies ? job->target - (headStart ? 1 : 0) : 1);
    }
    return !releasing.empty();
}

void
StepLoop::FormStep(int64_t now)
{
    if (m_clock.IsStepping())
    {
        return;
    }
    FreeEnded();
    ClearTimer();
    m_batch.StartFetched();
    if (!MayCruise())
    {
        m_batch.DissolveCruise();
    }

    const auto& decision = m_planner.Plan();
    if (decision.work.GetSequences() > 0)
    {
        m_clock.Begin(now, decision.work);
        DescribeStep();
        if (!RevealChanges() && decision.repeatable)
        {
            m_clock.AddRepeats();
        }
        SetTimer(m_clock.GetEnd() - now);
    }
    else if (RevealChanges())
    {
        RequestForm();
    }
    else if (decision.wakeTime)
    {
        SetTimer(decision.wakeTime->GetTimeStep() - now);
    }
    Announce(decision);
}

std::string
StepLoop::FindObjection(const Job& job)
{
    const auto& request = *job.request;
    if (auto fault = FindFault(request); !fault.empty())
    {
        return fault;
    }
    const uint32_t tokens =
        job.promptTokens + (job.role == JobOrder::Role::PREFILL ? 1 : job.maxTokens);
    if (const auto capacity = m_batch.GetMemory().GetCapacity(); capacity > 0 && tokens > capacity)
    {
        return "prompt + max_tokens exceeds the KV capacity of " + std::to_string(capacity) +
               " tokens";
    }
    if (const auto length = m_planner.GetContextLength(); length > 0 && tokens > length)
    {
        return "prompt + max_tokens exceeds the context length of " + std::to_string(length) +
               " tokens";
    }
    if (m_engine.m_maxQueue > 0 && m_batch.GetQueue().GetCount() >= m_engine.m_maxQueue)
    {
        return QUEUE_FULL;
    }
    return {};
}

bool
StepLoop::MayCruise() const
{
    return m_engine.m_fastForward && m_engine.m_tokensTrace.IsEmpty() &&
           m_engine.m_stepTrace.IsEmpty() && m_engine.m_kvTokensTrace.IsEmpty();
}

void
StepLoop::Wake()
{
    if (m_clock.IsStepping())
    {
        StopSkipping();
    }
    else
    {
        RequestForm();
    }
}

bool
StepLoop::RevealChanges()
{
    if (!m_batch.GetRules().planAhead)
    {
        return false;
    }
    m_vacated.clear();
    m_batch.Vacate(m_vacated);
    return m_batch.GetQueue().Reveal() || !m_vacated.empty();
}

void
StepLoop::SetTimer(int64_t delay)
{
    ClearTimer();
    if (!m_timerEvent)
    {
        m_timerEvent = Ptr<EventImpl>(MakeEvent(&StepLoop::OnTimer, this), false);
    }
    m_timer = Simulator::Schedule(TimeStep(delay), m_timerEvent);
}

void
StepLoop::ClearTimer()
{
    if (m_timer)
    {
        Simulator::Remove(*m_timer);
        m_timerEvent = nullptr; // That has cancelled it for good
        m_timer.reset();
    }
}

void
StepLoop::OnTimer()
{
    m_timer.reset();
    RequestFinish(true);
}

void
StepLoop::Announce(const Planner::Decision& decision)
{
    m_preemptions += decision.preempted.size();
    for (auto* job : decision.admitted)
    {
        if (job->preemptions == 0)
        {
            job->outcome.scheduled = Simulator::Now();
        }
    }
    if (m_step)
    {
        m_engine.m_stepTrace(*std::exchange(m_step, std::nullopt));
    }
    for (const auto* job : decision.preempted)
    {
        m_engine.m_preemptedTrace(*job->request);
    }
    for (auto* job : decision.admitted)
    {
        if (job->preemptions == 0 && !job->ended)
        {
            m_engine.m_scheduledTrace(*job->request);
        }
        if (job->place == Job::Place::PARKED)
        {
            job->sink->OnParked(*job);
        }
    }
    TraceLevels();
}

void
StepLoop::DescribeStep()
{
    if (m_engine.m_stepTrace.IsEmpty())
    {
        return;
    }
    auto& step = m_step.emplace();
    step.start = Simulator::Now();
    step.duration = TimeStep(m_clock.GetEnd()) - step.start;
    step.work = m_clock.GetWork();
    for (const auto* job : m_batch.GetSeated())
    {
        const bool yields = job->grant > 0 && job->grant == job->GetPendingTokens();
        step.members.push_back(
            {job->request.get(), job->decoding ? 0 : job->grant, yields ? 1U : 0U});
    }
}

void
StepLoop::TraceLevels()
{
    const auto& memory = m_batch.GetMemory();
    TraceChange(m_engine.m_queueLengthTrace, m_traced.waiting, m_batch.GetQueue().GetCount());
    TraceChange(m_engine.m_batchSizeTrace, m_traced.seated, m_batch.GetSeatedCount());
    TraceChange(m_engine.m_kvTokensTrace,
                m_traced.kvTokens,
                memory.GetUsedBlocks() * memory.GetBlockSize());
}

void
StepLoop::ReleaseTokens(Job& job, uint32_t count)
{
    const bool first = !std::exchange(job.released, true);
    const bool firstOfReply = job.role == JobOrder::Role::WHOLE ||
                              job.firstTokenFromPrefill == (job.role == JobOrder::Role::PREFILL);
    if (!job.ended && first && firstOfReply)
    {
        job.outcome.firstToken = Simulator::Now();
        m_engine.m_firstTokenTrace(*job.request);
    }
    if (!job.ended)
    {
        m_engine.m_tokensTrace(*job.request, count);
    }
    if (!job.ended && (job.delivery == JobOrder::Delivery::ALL ||
                       (job.delivery == JobOrder::Delivery::FIRST && first)))
    {
        job.sink->OnTokens(job, count);
    }
    if (job.ended || !job.IsFinished())
    {
        return;
    }
    job.outcome.finished = Simulator::Now();
    if (job.role == JobOrder::Role::PREFILL)
    {
        job.sink->OnPrefilled(job);
    }
    else
    {
        End(job, LlmStatus::COMPLETED, {});
    }
}

void
StepLoop::End(Job& job, LlmStatus status, const std::string& reason)
{
    job.ended = true;
    job.outcome.status = status;
    job.outcome.reason = reason;
    m_ended.splice(m_ended.end(), m_jobs, job.self);
    if (job.sink)
    {
        job.sink->OnEnd(job);
    }
    else
    {
        m_sinkless.erase({job.request->uid, job.serial});
    }
    m_engine.m_outcomeTrace(*job.request, job.outcome);
}

void
StepLoop::EndAll(LlmStatus status, const std::string& reason)
{
    // Listeners may submit more.
    const uint64_t arrivals = m_arrivals;
    while (!m_jobs.empty() && m_jobs.front().serial < arrivals)
    {
        Withdraw(m_jobs.front(), status, reason);
    }
}

void
StepLoop::FreeEnded()
{
    // Held jobs leave together, so a look at the oldest is enough to bound the list.
    while (!m_ended.empty() && m_ended.front().place == Job::Place::NOWHERE)
    {
        m_ended.pop_front();
    }
}

} // namespace ns3::llm
