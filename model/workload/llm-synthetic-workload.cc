// SPDX-License-Identifier: GPL-2.0-only

#include "llm-synthetic-workload.h"

#include "../io/llm-attribute-text.h"
#include "llm-arrival-process.h"
#include "llm-class-list.h"
#include "llm-feed.h"
#include "llm-field-accessors.h"
#include "llm-synthetic-source.h"

#include "ns3/llm-error.h"

#include <algorithm>

namespace ns3
{

NS_OBJECT_ENSURE_REGISTERED(LlmSyntheticWorkload);

namespace
{

constexpr double DEFAULT_RATE = 2;
constexpr uint64_t DEFAULT_REQUESTS = 100;

using Classes = std::vector<llm::TrafficClass>;
using Entries = std::vector<llm::ClassEntry>;

/// Classes that ask for clients get their own, in order. The others share the rest.
void
DealClients(Classes& classes, const Entries& entries, uint32_t clients)
{
    uint64_t taken = 0;
    bool sharesRest = false;
    for (auto& each : classes)
    {
        each.clients = {static_cast<uint32_t>(taken), entries[each.index].clients};
        taken += each.clients.count;
        sharesRest = sharesRest || each.clients.count == 0;
    }
    if (sharesRest ? taken >= clients : taken != clients)
    {
        throw LlmError("ns3::LlmSyntheticWorkload::Classes needs " +
                       std::string(sharesRest ? "more than " : "") + std::to_string(taken) +
                       " clients, and the run has " + std::to_string(clients));
    }
    for (auto& each : classes)
    {
        if (each.clients.count == 0)
        {
            each.clients = {static_cast<uint32_t>(taken), static_cast<uint32_t>(clients - taken)};
        }
    }
}

/// Classes with no pattern of their own divide the workload's rate.
void
ShareRate(Classes& classes, const Entries& entries, const llm::Pacing& whole)
{
    double shares = 0;
    for (const auto& each : classes)
    {
        const auto& entry = entries[each.index];
        if (each.pacing.HasPattern() && entry.share)
        {
            throw LlmError("ns3::LlmSyntheticWorkload::Classes: " + entry.name +
                           " has both a share of the rate and a pattern of its own");
        }
        if (each.pacing.GetOpenLimit() > 0)
        {
            throw LlmError("ns3::LlmSyntheticWorkload::Classes: " + entry.name +
                           " has both arrivals and a concurrency, but only all classes together "
                           "can have a limit on open requests: give "
                           "ns3::LlmPacedWorkload::Rate and ns3::LlmPacedWorkload::Concurrency "
                           "outside the classes");
        }
        shares += each.pacing.HasPattern() ? 0 : entry.share.value_or(1);
    }
    if ((whole.concurrency > 0 && !whole.HasArrivals()) || whole.interArrival.IsSet())
    {
        throw LlmError("with ns3::LlmSyntheticWorkload::Classes, give concurrency or interArrival "
                       "inside a class");
    }
    if (shares == 0 && whole.HasPattern())
    {
        throw LlmError("ns3::LlmPacedWorkload::Rate and ns3::LlmPacedWorkload::RateSchedule have "
                       "no effect, as every class has its own pattern");
    }
    for (auto& each : classes)
    {
        if (!each.pacing.HasPattern())
        {
            each.pacing.rate = whole.rate;
            each.pacing.rateSchedule = whole.rateSchedule;
            each.pacing.share = entries[each.index].share.value_or(1) / shares;
        }
    }
}

bool
EndsInTime(const llm::Pacing& pacing)
{
    return !pacing.duration.IsZero() ||
           (!pacing.rateSchedule.empty() &&
            llm::ParseRateSchedule(pacing.rateSchedule).back().perNanosecond == 0);
}

} // namespace

TypeId
LlmSyntheticWorkload::GetTypeId()
{
    using llm::Content;
    const auto field = llm::MakeFieldAccessors(&LlmSyntheticWorkload::m_content);
    static TypeId tid =
        TypeId("ns3::LlmSyntheticWorkload")
            .SetParent<LlmPacedWorkload>()
            .SetGroupName("LlmServing")
            .AddConstructor<LlmSyntheticWorkload>()
            .AddAttribute("PromptTokens",
                          "A variable for the length of a prompt, without the system prompt. "
                          "Draws are rounded to nearest, and are at least 1.",
                          StringValue("ns3::UniformRandomVariable[Min=256|Max=768]"),
                          field(&Content::promptTokens),
                          llm::MakeVariableChecker())
            .AddAttribute("OutputTokens",
                          "A variable for the length of a reply.",
                          StringValue("ns3::ExponentialRandomVariable[Mean=128]"),
                          field(&Content::outputTokens),
                          llm::MakeVariableChecker())
            .AddAttribute(
                "Turns",
                "A variable for the number of requests in a conversation. Each waits "
                "for the reply before it and the ThinkTime, and resends all earlier text.",
                StringValue("1"),
                field(&Content::turns),
                llm::MakeVariableChecker())
            .AddAttribute("FollowUpTokens",
                          "A variable for the new text in each turn after the first: a user's "
                          "message or a tool's result. Empty: as PromptTokens.",
                          StringValue(""),
                          field(&Content::followUpTokens),
                          llm::MakeVariableChecker())
            .AddAttribute("SystemPromptTokens",
                          "Length of the shared text that is put before every prompt of a class.",
                          UintegerValue(0),
                          field(&Content::systemPromptTokens),
                          MakeUintegerChecker<uint32_t>())
            .AddAttribute("SystemPrompts",
                          "How many different system prompts there are, all equally likely.",
                          UintegerValue(1),
                          field(&Content::systemPrompts),
                          MakeUintegerChecker<uint32_t>())
            .AddAttribute("Priority",
                          "Of every request. Smaller is more urgent.",
                          IntegerValue(0),
                          field(&Content::priority),
                          MakeIntegerChecker<int32_t>())
            .AddAttribute("ClassName",
                          "The name under which results report these requests.",
                          StringValue(""),
                          field(&Content::className),
                          MakeStringChecker())
            .AddAttribute("Slo",
                          "Limits that replace the run's for these requests, such as "
                          "ttft:500ms,tpot:50ms.",
                          StringValue(""),
                          field(&Content::slo),
                          MakeStringChecker())
            .AddAttribute("Classes",
                          "A mix, such as 'chat: share=9 clients=24; batch: concurrency=4 "
                          "priority=1'. A class has this workload's attributes except those that "
                          "it sets. Classes with no pattern of their own divide Rate by share.",
                          StringValue(""),
                          field(&Content::classes),
                          MakeStringChecker());
    return tid;
}

LlmSyntheticWorkload::LlmSyntheticWorkload()
    : m_content(std::make_unique<llm::Content>())
{
}

LlmSyntheticWorkload::~LlmSyntheticWorkload() = default;

std::string
LlmSyntheticWorkload::AddSources(llm::Feed& feed, uint32_t clients)
{
    const bool mixed = !m_content->classes.empty();
    const auto inClass = [mixed](const std::string& name, const auto& action) {
        try
        {
            action();
        }
        catch (const LlmError& error)
        {
            throw LlmError((mixed ? "ns3::LlmSyntheticWorkload::Classes: " + name + ": " : "") +
                           error.what());
        }
    };

    Classes classes;
    if (mixed)
    {
        const auto entries = llm::ParseClassList(m_content->classes);
        // A class's settings are attributes, so an object of this type reads them.
        const auto reader = CreateObject<LlmSyntheticWorkload>();
        for (const auto& entry : entries)
        {
            auto& content = *reader->m_content = *m_content;
            auto& pacing = *reader->m_pacing = m_pacing->WithoutPatternAndCount();
            content.className = entry.name;
            inClass(entry.name, [&] {
                for (const auto& [name, value] : entry.attributes)
                {
                    llm::SetFromText(*reader, name, value);
                }
            });
            classes.push_back({content, pacing, {}, static_cast<uint32_t>(classes.size())});
        }
        DealClients(classes, entries, clients);
        ShareRate(classes, entries, *m_pacing);
        feed.SetOpenLimit(m_pacing->GetOpenLimit());
    }
    else
    {
        classes.push_back({*m_content, *m_pacing, {0, clients}, 0});
    }

    std::string description;
    uint64_t count = m_pacing->numRequests;
    bool timed = false;
    for (auto& each : classes)
    {
        inClass(each.content.className, [&] {
            auto& pacing = each.pacing;
            pacing.rate = pacing.HasPattern() ? pacing.rate : DEFAULT_RATE;
            timed = timed || EndsInTime(pacing);
            if (count == 0 && pacing.numRequests == 0 && !EndsInTime(pacing))
            {
                count = DEFAULT_REQUESTS;
            }
            llm::Traffic traffic{
                std::make_unique<llm::SyntheticSource>(each, classes.size(), *m_streams),
                each.content.HasConversations(),
                each.clients,
                each.index};
            description += (each.index == 0 ? "" : "; ") +
                           (mixed ? each.content.className + ": " : "") +
                           llm::AddPaced(feed, std::move(traffic), pacing, *m_streams) + ", " +
                           each.content.Describe();
        });
    }
    feed.SetRequestLimit(count);
    if (count > 0 && !timed &&
        (!mixed || std::any_of(classes.begin(), classes.end(), [](const auto& each) {
            return each.pacing.numRequests == 0;
        })))
    {
        feed.SetRequestCount(count);
    }
    m_content->inUse = true;
    return (count == 0 ? ""
                       : (feed.GetRequestCount() ? "" : "at most ") + std::to_string(count) + " ") +
           "synthetic requests: " + description;
}

} // namespace ns3
