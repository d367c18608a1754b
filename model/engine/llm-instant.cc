// SPDX-License-Identifier: GPL-2.0-only

#include "llm-instant.h"

#include "../common/llm-event-queue.h"

#include "ns3/make-event.h"
#include "ns3/simulation-singleton.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ns3::llm
{

/// Finds the end of an instant for all parties, which would otherwise wait for each other for ever.
/// Unless the event queue can tell, it schedules an event for now until no other has run before it.
class InstantCoordinator
{
  public:
    ~InstantCoordinator()
    {
        for (auto* list : {&m_finishing, &m_forming, &m_acting})
        {
            for (auto* party : *list)
            {
                if (party)
                {
                    party->m_finishDue = party->m_formDue = false;
                }
            }
        }
    }

    void Add(InstantParty& party, bool finish, bool lastInEvent)
    {
        party.m_coordinator = this;
        (finish ? party.m_finishDue : party.m_formDue) = true;
        (finish ? m_finishing : m_forming).push_back(&party);
        if (!std::exchange(m_armed, true))
        {
            lastInEvent ? Settle() : ScheduleCheck(0);
        }
    }

    void Forget(InstantParty* party)
    {
        for (auto* list : {&m_finishing, &m_forming})
        {
            list->erase(std::remove(list->begin(), list->end(), party), list->end());
        }
        std::replace(m_acting.begin(), m_acting.end(), party, static_cast<InstantParty*>(nullptr));
    }

    InstantParty::Phase GetPhase(int64_t now) const
    {
        return now == m_phaseTime ? m_phase : InstantParty::Phase::OPEN;
    }

  private:
    void Reach(InstantParty::Phase phase, int64_t now)
    {
        m_phase = std::max(phase, GetPhase(now));
        m_phaseTime = now;
    }

    void ScheduleCheck(uint64_t quietCount)
    {
        m_quietCount = quietCount;
        Simulator::ScheduleNow(m_check);
    }

    void Check()
    {
        if (Simulator::GetEventCount() == m_quietCount)
        {
            Advance(Simulator::Now().GetTimeStep());
        }
        Settle();
    }

    /// Goes as far as it can without an event. It must come last in the present one.
    void Settle()
    {
        const int64_t now = Simulator::Now().GetTimeStep();
        while (!m_finishing.empty() || !m_forming.empty())
        {
            if (!LlmEventQueue::IsInstantOver(now))
            {
                ScheduleCheck(Simulator::GetEventCount() + 1);
                return;
            }
            Advance(now);
        }
        m_armed = false;
    }

    void Advance(int64_t now)
    {
        if (!FinishAll(now))
        {
            FormAll(now);
        }
    }

    bool FinishAll(int64_t now)
    {
        bool noisy = false;
        Act(m_finishing, [&](InstantParty& party) {
            party.m_finishDue = false;
            noisy = party.FinishStep(now) || noisy;
        });
        Reach(InstantParty::Phase::FINISHED, now);
        return noisy;
    }

    void FormAll(int64_t now)
    {
        Act(m_forming, [&](InstantParty& party) {
            party.m_formDue = false;
            if (!party.m_finishDue) // Else another party's listener has just withdrawn a job
            {
                party.FormStep(now);
            }
        });
        Reach(InstantParty::Phase::FORMED, now);
    }

    template <typename Action>
    void Act(std::vector<InstantParty*>& parties, Action action)
    {
        m_acting.swap(parties);
        if (m_acting.size() > 1)
        {
            std::sort(m_acting.begin(), m_acting.end(), [](const auto* a, const auto* b) {
                return a->m_rank < b->m_rank;
            });
        }
        for (auto*& entry : m_acting)
        {
            if (auto* party = std::exchange(entry, nullptr))
            {
                action(*party);
            }
        }
        m_acting.clear();
    }

    std::vector<InstantParty*> m_finishing;
    std::vector<InstantParty*> m_forming;
    std::vector<InstantParty*> m_acting;
    Ptr<EventImpl> m_check{MakeEvent(&InstantCoordinator::Check, this), false};
    int64_t m_phaseTime{0};
    InstantParty::Phase m_phase{InstantParty::Phase::OPEN}; //!< At m_phaseTime
    bool m_armed{false};
    uint64_t m_quietCount{0}; //!< The event count at the check if nothing came between
};

InstantParty::InstantParty()
{
    static uint64_t created = 0;
    m_rank = created++;
}

InstantParty::~InstantParty()
{
    if (IsDue())
    {
        m_coordinator->Forget(this);
    }
}

InstantParty::Phase
InstantParty::GetPhase(int64_t now)
{
    return SimulationSingleton<InstantCoordinator>::Get()->GetPhase(now);
}

void
InstantParty::RequestFinish(bool lastInEvent)
{
    if (!m_finishDue)
    {
        SimulationSingleton<InstantCoordinator>::Get()->Add(*this, true, lastInEvent);
    }
}

void
InstantParty::RequestForm()
{
    if (!m_formDue)
    {
        SimulationSingleton<InstantCoordinator>::Get()->Add(*this, false, false);
    }
}

} // namespace ns3::llm
