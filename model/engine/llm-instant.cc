// SPDX-License-Identifier: GPL-2.0-only

#include "llm-instant.h"

#include "ns3/make-event.h"
#include "ns3/simulation-singleton.h"
#include "ns3/simulator.h"

#include <algorithm>
#include <utility>

namespace ns3::llm
{

/// Finds the end of an instant for all parties, which would otherwise wait for each other for ever.
/// It schedules an event for now until no other event has run before it.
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
        if (!m_armed)
        {
            Arm(lastInEvent);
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

    InstantParty::Phase GetPhase() const
    {
        return Simulator::Now() == m_phaseTime ? m_phase : InstantParty::Phase::OPEN;
    }

  private:
    void Reach(InstantParty::Phase phase)
    {
        m_phase = std::max(phase, GetPhase());
        m_phaseTime = Simulator::Now();
    }

    void Arm(bool lastInEvent)
    {
        m_armed = true;
        m_quietCount = lastInEvent ? Simulator::GetEventCount() + 1 : 0;
        Simulator::ScheduleNow(m_check);
    }

    void Check()
    {
        if (Simulator::GetEventCount() == m_quietCount && !FinishAll())
        {
            FormAll();
        }
        m_armed = false;
        if (!m_finishing.empty() || !m_forming.empty())
        {
            Arm(true);
        }
    }

    bool FinishAll()
    {
        bool noisy = false;
        Act(m_finishing, [&](InstantParty& party) {
            party.m_finishDue = false;
            noisy = party.FinishStep() || noisy;
        });
        Reach(InstantParty::Phase::FINISHED);
        return noisy;
    }

    void FormAll()
    {
        Act(m_forming, [](InstantParty& party) {
            party.m_formDue = false;
            if (!party.m_finishDue) // Else another party's listener has just withdrawn a job
            {
                party.FormStep();
            }
        });
        Reach(InstantParty::Phase::FORMED);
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
    Time m_phaseTime;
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
InstantParty::GetPhase()
{
    return SimulationSingleton<InstantCoordinator>::Get()->GetPhase();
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
