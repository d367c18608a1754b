// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_SETTINGS_COLLECTOR_H
#define LLM_SETTINGS_COLLECTOR_H

#include "ns3/llm-summary.h"
#include "ns3/object.h"

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

namespace ns3::llm
{

/// Gathers the "config" of a summary. Attributes go under their full names.
class SettingsCollector
{
  public:
    void Add(const std::string& name, const std::string& value);

    /// With the objects that it points to.
    void AddObject(const Ptr<const Object>& object);

    /// Every channel, and the devices on it.
    void AddNetwork();

    /// The versions, the global values, and every default that was set and taken but not yet shown.
    void AddEnvironment();

    const LlmSummary::Settings& GetSettings() const
    {
        return m_settings;
    }

  private:
    /// Made once for each type, as a run may have ten thousand clients.
    struct Reader
    {
        std::string name;
        TypeId::AttributeInformation attribute;
        Ptr<AttributeValue> value;
        std::vector<std::string>* seen;
    };

    std::vector<Reader>& GetReaders(TypeId type);
    std::string Describe(const AttributeValue& value, const Ptr<const AttributeChecker>& checker);
    std::string DescribeObject(const Ptr<const Object>& object);

    LlmSummary::Settings m_settings;
    std::map<TypeId, std::vector<Reader>> m_readers;
    std::unordered_set<const Object*> m_visited;
};

} // namespace ns3::llm

#endif // LLM_SETTINGS_COLLECTOR_H
