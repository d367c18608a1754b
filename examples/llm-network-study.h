// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_NETWORK_STUDY_H
#define LLM_NETWORK_STUDY_H

// What the examples of access networks share: one server and one workload, run on each network.

#include "ns3/command-line.h"
#include "ns3/double.h"
#include "ns3/flow-monitor-helper.h"
#include "ns3/llm-serving-module.h"
#include "ns3/simulator.h"
#include "ns3/string.h"
#include "ns3/uinteger.h"

#include <filesystem>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

namespace ns3
{

/// Runs the same requests over several networks, and compares the results.
class NetworkStudy
{
  public:
    /// Reads the flags, calls `cases` and prints the table. Returns the exit status.
    static int Main(const std::string& name,
                    int argc,
                    char* argv[],
                    const std::function<void(NetworkStudy&)>& cases)
    {
        NetworkStudy study;
        study.m_out = "results/" + name;
        CommandLine flags(name);
        // A flag bound to a string would end at the first space.
        flags.AddValue("out", "The folder for results", [&](const std::string& folder) {
            study.m_out = folder;
            return !folder.empty();
        });
        flags.AddValue("pcap", "Capture packets in each case's folder", study.m_pcap);
        flags.Parse(argc, argv);
        try
        {
            cases(study);
        }
        catch (const std::runtime_error& error)
        {
            std::cerr << "error: " << error.what() << '\n';
            return 1;
        }
        LlmSummary::PrintTable(std::cout, study.m_results);
        std::cout << "\nResults are in " << study.m_out << '\n';
        return 0;
    }

    /// A case's folder, which this makes.
    std::string GetFolder(const std::string& label) const
    {
        std::filesystem::create_directories(m_out + "/" + label);
        return m_out + "/" + label;
    }

    /// Where a case's captures go; empty unless they were asked for.
    std::string GetPcapPrefix(const std::string& label) const
    {
        return m_pcap ? GetFolder(label) + "/capture" : "";
    }

    /// Serves `requests` requests on the network that now exists, and then destroys it.
    void Run(const std::string& label,
             Ptr<Node> serverNode,
             const NodeContainer& clientNodes,
             uint32_t requests)
    {
        LlmServerHelper serverHelper;
        serverHelper.SetCostModel("linear",
                                  "StepTime",
                                  StringValue("20ms"),
                                  "PrefillTokenTime",
                                  StringValue("20us"));
        const auto servers = serverHelper.Install(serverNode);

        const auto workload = CreateObject<LlmSyntheticWorkload>();
        workload->SetAttribute("Rate", DoubleValue(8));
        workload->SetAttribute("NumRequests", UintegerValue(requests));
        workload->SetAttribute("PromptTokens", StringValue("2000"));
        workload->SetAttribute("OutputTokens", StringValue("100"));
        workload->AssignStreams(0);
        auto clients = LlmClientHelper(servers.Get(0)).Install(clientNodes, workload);
        clients.Start(Seconds(1)); // Radios need time to attach

        // Radios and FlowMonitor never fall silent, so the run must be stopped.
        m_open = requests;
        for (auto client = clients.Begin(); client != clients.End(); ++client)
        {
            (*client)->TraceConnectWithoutContext("Outcome",
                                                  MakeCallback(&NetworkStudy::OnOutcome, this));
        }
        Simulator::Stop(Seconds(120));

        FlowMonitorHelper flows;
        flows.Install(NodeContainer(serverNode, clientNodes));
        LlmStatsHelper stats(m_out + "/" + label);
        stats.SetAttribute("Label", StringValue(label));
        stats.InstallAll();
        Simulator::Run();
        m_results.push_back(stats.Finish());
        flows.SerializeToXmlFile(m_out + "/" + label + "/flow-monitor.xml", false, false);
        Simulator::Destroy();
    }

    const std::vector<LlmSummary>& GetResults() const
    {
        return m_results;
    }

  private:
    void OnOutcome(const LlmRequest& request, const LlmClientOutcome& outcome)
    {
        if (!outcome.willRetry && --m_open == 0)
        {
            Simulator::Stop();
        }
    }

    std::string m_out;
    bool m_pcap{false};
    uint32_t m_open{0};
    std::vector<LlmSummary> m_results;
};

} // namespace ns3

#endif // LLM_NETWORK_STUDY_H
