// SPDX-License-Identifier: GPL-2.0-only

#include "llm-default-cost-model.h"

#include "../../common/llm-defaults.h"

#include "ns3/llm-error.h"
#include "ns3/object-factory.h"

namespace ns3::llm
{

namespace
{

/// The name of one of the type's own attributes whose default has been changed; else empty.
std::string
FindChangedDefault(const TypeId& type)
{
    for (size_t i = 0; i < type.GetAttributeN(); ++i)
    {
        if (const AttributeDefault attribute{type, i}; attribute.IsChanged())
        {
            return attribute.GetName();
        }
    }
    return {};
}

} // namespace

Ptr<LlmCostModel>
CreateDefaultCostModel()
{
    const auto linear = TypeId::LookupByName("ns3::LlmLinearCostModel");
    const auto gpu = TypeId::LookupByName("ns3::LlmGpuCostModel");
    const auto linearSetting = FindChangedDefault(linear);
    const auto gpuSetting = FindChangedDefault(gpu);
    if (!linearSetting.empty() && !gpuSetting.empty())
    {
        throw LlmError(linearSetting + " selects the linear cost model and " + gpuSetting +
                       " the GPU cost model; set only one kind");
    }
    ObjectFactory factory;
    factory.SetTypeId(linearSetting.empty() ? gpu : linear);
    return factory.Create<LlmCostModel>();
}

} // namespace ns3::llm
