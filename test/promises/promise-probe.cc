// SPDX-License-Identifier: GPL-2.0-only

// Tells test_promises.py what only C++ can ask. With no argument, it prints the module's types,
// attributes and trace sources as names.txt has them. With a run's folder, it prints the summary
// as LlmSummary::Read understood it.

#include "ns3/llm-summary.h"
#include "ns3/type-id.h"

#include <iostream>

using namespace ns3;

int
main(int argc, char* argv[])
{
    if (argc > 1)
    {
        std::cout << LlmSummary::Read(argv[1]).ToJson();
        return 0;
    }
    for (uint16_t i = 0; i < TypeId::GetRegisteredN(); ++i)
    {
        const TypeId type = TypeId::GetRegistered(i);
        if (type.GetGroupName() != "LlmServing")
        {
            continue;
        }
        const std::string name = type.GetName();
        std::cout << "type " << name << '\n';
        if (type.HasConstructor())
        {
            std::cout << "constructor " << name << '\n';
        }
        for (size_t j = 0; j < type.GetAttributeN(); ++j)
        {
            std::cout << "attribute " << name << "::" << type.GetAttribute(j).name << '\n';
        }
        for (size_t j = 0; j < type.GetTraceSourceN(); ++j)
        {
            std::cout << "source " << name << "::" << type.GetTraceSource(j).name << '\n';
        }
    }
    return 0;
}
