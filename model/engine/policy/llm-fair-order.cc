// SPDX-License-Identifier: GPL-2.0-only

#include "../../io/llm-text.h"

#include "ns3/double.h"
#include "ns3/llm-error.h"
#include "ns3/llm-queue-order.h"
#include "ns3/string.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace ns3
{

/// The virtual token counter (Sheng et al., OSDI 2024): the client that has had least goes next.
class LlmFairOrder : public LlmQueueOrder
{
  public:
    static TypeId GetTypeId();

    void Enqueue(const LlmSequence& sequence) override;
    const LlmSequence* Peek() override;
    void Remove(const LlmSequence& sequence) override;
    void NotifyAdmitted(const LlmSequence& sequence) override;
    void NotifyStopped(const LlmSequence& sequence) override;

  protected:
    void DoInitialize() override;

  private:
    using Key = std::pair<double, uint64_t>; //!< Counter, and serial of the oldest request

    /// Service is counted in whole tokens, so a counter does not depend on when it is brought up
    /// to date.
    struct Client
    {
        double weight{1};
        double lift{0};
        uint64_t promptTokens{0};
        uint64_t outputTokens{0};
        Key key;                                        //!< Its place in line, while it waits
        std::map<uint64_t, const LlmSequence*> waiting; //!< By serial
        std::vector<std::pair<const LlmSequence*, uint32_t>> running; //!< With the tokens charged
    };

    double GetCounter(Client& client) const;

    /// The waiting client with the smallest key, or null.
    Client* FindNext();

    /// Gives a client the place that its counter and oldest request now call for.
    void Reposition(Client& client);

    std::string m_weights;
    double m_promptCost{0};
    double m_outputCost{0};

    std::unordered_map<uint32_t, Client> m_clients;
    /// The waiting clients. Counters only grow, so a key may lag until it comes to the front.
    std::map<Key, Client*> m_line;
    Client* m_lastToLeave{nullptr};
};

NS_OBJECT_ENSURE_REGISTERED(LlmFairOrder);

TypeId
LlmFairOrder::GetTypeId()
{
    static TypeId tid =
        TypeId("ns3::LlmFairOrder")
            .SetParent<LlmQueueOrder>()
            .SetGroupName("LlmServing")
            .AddConstructor<LlmFairOrder>()
            .AddAttribute("Weights",
                          "Shares as client:weight pairs, such as 0:2,3:0.5. Other clients have 1.",
                          StringValue(""),
                          MakeStringAccessor(&LlmFairOrder::m_weights),
                          MakeStringChecker())
            .AddAttribute("PromptTokenCost",
                          "The charge for a prompt token, made at admission.",
                          DoubleValue(1),
                          MakeDoubleAccessor(&LlmFairOrder::m_promptCost),
                          MakeDoubleChecker<double>(0))
            .AddAttribute("OutputTokenCost",
                          "The charge for an output token, made as it is generated.",
                          DoubleValue(2),
                          MakeDoubleAccessor(&LlmFairOrder::m_outputCost),
                          MakeDoubleChecker<double>(0));
    return tid;
}

void
LlmFairOrder::DoInitialize()
{
    const std::string what = "ns3::LlmFairOrder::Weights";
    for (const auto& entry : llm::Split(m_weights, ','))
    {
        const auto parts = llm::Split(entry, ':');
        const double weight = parts.size() == 2 ? llm::ParseNumber(parts[1], what) : 0;
        if (weight < 1e-9 || m_clients.count(llm::ParseCount(parts[0], what, UINT32_MAX)) > 0)
        {
            throw LlmError(what + ": \"" + entry +
                           "\" must be client:weight, with a positive weight and each client once");
        }
        m_clients[llm::ParseCount(parts[0], what)].weight = weight;
    }
    LlmQueueOrder::DoInitialize();
}

void
LlmFairOrder::Enqueue(const LlmSequence& sequence)
{
    auto& client = m_clients[sequence.client];
    const bool wasWaiting = !client.waiting.empty();
    // Time spent idle earns no credit.
    if (!wasWaiting && sequence.preemptions == 0)
    {
        auto* next = FindNext();
        if (auto* reference = next ? next : m_lastToLeave)
        {
            client.lift += std::max(0.0, GetCounter(*reference) - GetCounter(client));
        }
    }
    client.waiting.emplace_hint(client.waiting.end(), sequence.serial, &sequence);
    if (!wasWaiting)
    {
        client.key = {GetCounter(client), sequence.serial};
        m_line.emplace(client.key, &client);
    }
    else if (sequence.serial < client.key.second)
    {
        Reposition(client);
    }
}

const LlmSequence*
LlmFairOrder::Peek()
{
    return FindNext()->waiting.begin()->second;
}

void
LlmFairOrder::Remove(const LlmSequence& sequence)
{
    auto& client = m_clients[sequence.client];
    const auto oldest = client.waiting.begin();
    client.waiting.erase(oldest->second == &sequence ? oldest
                                                     : client.waiting.find(sequence.serial));
    if (client.waiting.empty())
    {
        m_line.erase(client.key);
    }
    m_lastToLeave = &client;
}

void
LlmFairOrder::NotifyAdmitted(const LlmSequence& sequence)
{
    auto& client = m_clients[sequence.client];
    client.promptTokens += sequence.preemptions == 0 ? sequence.promptTokens : 0;
    client.running.emplace_back(&sequence, sequence.GetGeneratedTokens());
}

void
LlmFairOrder::NotifyStopped(const LlmSequence& sequence)
{
    auto& client = m_clients[sequence.client];
    const auto entry = std::find_if(client.running.begin(),
                                    client.running.end(),
                                    [&](const auto& other) { return other.first == &sequence; });
    client.outputTokens += sequence.GetGeneratedTokens() - entry->second;
    client.running.erase(entry);
}

double
LlmFairOrder::GetCounter(Client& client) const
{
    for (auto& [sequence, charged] : client.running)
    {
        const uint32_t generated = sequence->GetGeneratedTokens();
        client.outputTokens += generated - std::exchange(charged, generated);
    }
    return client.lift + (m_promptCost * static_cast<double>(client.promptTokens) +
                          m_outputCost * static_cast<double>(client.outputTokens)) /
                             client.weight;
}

void
LlmFairOrder::Reposition(Client& client)
{
    const Key key(GetCounter(client), client.waiting.begin()->first);
    if (key != client.key)
    {
        auto entry = m_line.extract(client.key);
        entry.key() = client.key = key;
        m_line.insert(std::move(entry));
    }
}

LlmFairOrder::Client*
LlmFairOrder::FindNext()
{
    Client* front = nullptr;
    while (!m_line.empty() && m_line.begin()->second != front)
    {
        front = m_line.begin()->second;
        Reposition(*front);
    }
    return front;
}

} // namespace ns3
