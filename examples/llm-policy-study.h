// SPDX-License-Identifier: GPL-2.0-only

#ifndef LLM_POLICY_STUDY_H
#define LLM_POLICY_STUDY_H

// What the examples of doc/policies.rst share: runs of one server with no network, and their table.

#include "ns3/core-module.h"
#include "ns3/llm-serving-module.h"

#include <functional>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

namespace ns3
{

/// Runs requests under several policies, and keeps a result folder for each run.
class PolicyStudy
{
  public:
    struct Request
    {
        double arrival; //!< In seconds
        uint32_t promptTokens;
        uint32_t outputTokens;
    };

    struct Result
    {
        LlmSummary summary;
        std::vector<LlmClientOutcome> outcomes; //!< In the order of the requests

        std::string ListFinishTimes() const
        {
            std::ostringstream text;
            for (const auto& outcome : outcomes)
            {
                text << (text.tellp() > 0 ? " " : "") << outcome.finished.value().GetSeconds();
            }
            return text.str();
        }
    };

    /// Reads the flags and calls `runs`. Returns the exit status.
    static int Main(const std::string& name,
                    int argc,
                    char* argv[],
                    const std::function<void(PolicyStudy&)>& runs)
    {
        PolicyStudy study;
        study.m_out = "results/" + name;
        CommandLine flags("llm-" + name);
        flags.AddValue("out", "The folder for results", [&](const std::string& folder) {
            return !(study.m_out = folder).empty();
        });
        flags.Parse(argc, argv);
        try
        {
            runs(study);
            std::cout << "\nTo see the seats: utils/llm-report " << study.m_out << '\n';
            return 0;
        }
        catch (const LlmError& error)
        {
            std::cerr << "error: " << error.what() << '\n';
            return 1;
        }
    }

    /// Prints a label and a column for each cell.
    template <typename... Cells>
    static void PrintRow(const std::string& label, const Cells&... cells)
    {
        std::cout << std::left << std::setw(22) << label << std::right;
        ((std::cout << "  " << std::setw(11) << cells), ...) << '\n';
    }

    /// Serves a list of requests. With an empty label, no files are written.
    Result Run(const std::string& label,
               const LlmServerHelper& server,
               const std::vector<Request>& requests) const
    {
        Result result;
        result.outcomes.resize(requests.size());
        const auto client = DynamicCast<LlmClient>(Install(server, 1, nullptr).Get(0));
        client->TraceConnectWithoutContext(
            "Outcome",
            Callback<void, const LlmRequest&, const LlmClientOutcome&>(
                [&](const LlmRequest& request, const LlmClientOutcome& outcome) {
                    result.outcomes[request.index] = outcome;
                }));
        LlmRequest request;
        for (const auto& [arrival, promptTokens, outputTokens] : requests)
        {
            request.promptTokens = promptTokens;
            request.outputTokens = outputTokens;
            Simulator::Schedule(Seconds(arrival), &LlmClient::Send, client, request);
            ++request.index;
        }
        result.summary = Simulate(label);
        return result;
    }

    /// Serves a workload that so many clients share.
    LlmSummary Run(const std::string& label,
                   const LlmServerHelper& server,
                   Ptr<LlmWorkload> workload,
                   uint32_t clients) const
    {
        Install(server, clients, workload);
        return Simulate(label);
    }

  private:
    static ApplicationContainer Install(const LlmServerHelper& server,
                                        uint32_t clients,
                                        Ptr<LlmWorkload> workload)
    {
        return LlmClientHelper(server.Install(CreateObject<Node>()).Get(0))
            .Install(NodeContainer(clients), workload);
    }

    LlmSummary Simulate(const std::string& label) const
    {
        LlmStatsHelper stats(label.empty() ? "" : m_out + "/" + label);
        stats.SetAttribute("Label", StringValue(label));
        if (label.empty())
        {
            stats.SetAttribute("WindowSize", UintegerValue(0));
        }
        stats.InstallAll();
        Simulator::Run();
        auto summary = stats.Finish();
        Simulator::Destroy();
        return summary;
    }

    std::string m_out;
};

} // namespace ns3

#endif // LLM_POLICY_STUDY_H
