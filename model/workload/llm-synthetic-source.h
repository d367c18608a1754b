// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SYNTHETIC_SOURCE_H
#define LLM_SYNTHETIC_SOURCE_H

#include "llm-conversation.h"
#include "llm-pacing.h"
#include "llm-random-variable.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace ns3::llm
{

/// The attributes of LlmSyntheticWorkload.
struct Content
{
    VariableSetting promptTokens;
    VariableSetting outputTokens;
    VariableSetting turns;
    VariableSetting followUpTokens;
    uint32_t systemPromptTokens{0};
    uint32_t systemPrompts{1};
    int32_t priority{0};
    std::string className;
    std::string slo;
    std::string classes;
    bool inUse{false};

    bool HasConversations() const
    {
        return turns.text != "1";
    }

    std::string Describe() const;
};

/// One class of a synthetic workload.
struct TrafficClass
{
    Content content;
    Pacing pacing;
    ClientRange clients;
    uint32_t index{0};
};

/// Draws what one class asks, and who asks it.
class SyntheticSource : public ConversationSource
{
  public:
    /// `classes` is how many there are in the mix.
    SyntheticSource(const TrafficClass& trafficClass, uint32_t classes, Streams& streams);

    bool Next(Conversation& conversation) override;

  private:
    /// Fills in a request whose prompt is `context` tokens and then `fresh` ones.
    void Fill(LlmRequest& request, uint64_t context, uint32_t fresh);
    void AddTurns(Conversation& conversation);

    TrafficClass m_class;
    uint32_t m_classes;
    bool m_hasConversations;
    std::shared_ptr<const LlmRequestClass> m_requestClass;
    Variable m_prompt;
    Variable m_output;
    Variable m_turns;
    Variable m_followUp;
    Ptr<UniformRandomVariable> m_client;
    Ptr<UniformRandomVariable> m_systemPrompt;
    Ptr<UniformRandomVariable> m_text;
    uint64_t m_firstSystemPromptId;
    std::optional<uint64_t> m_nextTextId;
    uint64_t m_conversations{0};
};

} // namespace ns3::llm

#endif // LLM_SYNTHETIC_SOURCE_H
