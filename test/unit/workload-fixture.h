// SPDX-License-Identifier: GPL-2.0-only

#ifndef WORKLOAD_FIXTURE_H
#define WORKLOAD_FIXTURE_H

#include "service-fixture.h"

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <unistd.h>

namespace ns3
{

/// Makes workloads from text, and either lists their requests or serves them.
class WorkloadTest : public ServiceTest
{
  protected:
    using Settings = std::map<std::string, std::string>;

    WorkloadTest()
    {
        std::filesystem::create_directories(folder);
        LlmTakeWarnings();
    }

    ~WorkloadTest() override
    {
        std::filesystem::remove_all(folder);
    }

    template <typename Workload>
    static Ptr<Workload> Make(const Settings& settings)
    {
        auto workload = CreateObject<Workload>();
        for (const auto& [name, value] : settings)
        {
            workload->SetAttribute(name, StringValue(value));
        }
        workload->AssignStreams(0);
        return workload;
    }

    /// The requests that wait for no other.
    static std::vector<LlmRequest> List(Ptr<LlmWorkload> workload, uint32_t clients = 1)
    {
        // Until a run has begun, ns-3 keeps every Time in a set, which is slow.
        Simulator::Run();
        workload->Start(clients);
        std::vector<LlmRequest> requests;
        while (auto request = workload->Next())
        {
            requests.push_back(std::move(*request));
        }
        return requests;
    }

    /// The message with which a workload is refused.
    static std::string Refusal(Ptr<LlmWorkload> workload, uint32_t clients = 1)
    {
        try
        {
            List(workload, clients);
        }
        catch (const LlmError& error)
        {
            return error.what();
        }
        return "(accepted)";
    }

    ApplicationContainer Install(Ptr<LlmWorkload> workload, const NodeContainer& nodes)
    {
        auto clients = LlmClientHelper(servers.GetN() > 0 ? GetServer(0) : AddServer())
                           .Install(nodes, workload);
        for (auto client = clients.Begin(); client != clients.End(); ++client)
        {
            (*client)->TraceConnectWithoutContext(
                "Outcome",
                MakeCallback(&WorkloadTest::Record, static_cast<ServiceTest*>(this)));
        }
        return clients;
    }

    ApplicationContainer Install(Ptr<LlmWorkload> workload, uint32_t clients)
    {
        NodeContainer nodes;
        nodes.Create(clients);
        return Install(workload, nodes);
    }

    /// A whole run; the outcomes are in order of index.
    std::vector<Result> Serve(Ptr<LlmWorkload> workload, uint32_t clients = 1)
    {
        Install(workload, clients);
        Simulator::Run();
        auto outcomes = std::move(results);
        Reset();
        std::stable_sort(outcomes.begin(), outcomes.end(), [](const auto& a, const auto& b) {
            return a.request.index < b.request.index;
        });
        return outcomes;
    }

    std::string Write(const std::string& content, const std::string& name = "trace") const
    {
        std::ofstream(folder / name, std::ios::binary) << content;
        return folder / name;
    }

    static std::string Read(const std::string& path)
    {
        std::ostringstream content;
        content << std::ifstream(path, std::ios::binary).rdbuf();
        return content.str();
    }

    static std::string TakeWarnings()
    {
        std::string all;
        for (const auto& warning : LlmTakeWarnings())
        {
            all += warning + "\n";
        }
        return all;
    }

    static bool Contains(const std::string& text, const std::string& part)
    {
        return text.find(part) != std::string::npos;
    }

    const std::filesystem::path folder =
        std::filesystem::temp_directory_path() / ("llm-workload-test-" + std::to_string(getpid()));
};

} // namespace ns3

#endif // WORKLOAD_FIXTURE_H
