// SPDX-License-Identifier: GPL-2.0-only

// One simulation over several processes, with ns-3's distributed simulator: the server's side on
// rank 0, and the clients dealt over the other ranks. Any number of ranks gives the same results.
//
//   mpirun -np 2 llm-distributed --out=results/two-ranks
//
// Needs: mpi

#include "ns3/command-line.h"
#include "ns3/double.h"
#include "ns3/global-value.h"
#include "ns3/llm-serving-module.h"
#include "ns3/mpi-interface.h"
#include "ns3/simulator.h"
#include "ns3/string.h"
#include "ns3/uinteger.h"

#include <iostream>
#include <mpi.h>

using namespace ns3;

namespace
{

void
Simulate(const std::string& out)
{
    const uint32_t rank = MpiInterface::GetSystemId();
    const uint32_t ranks = MpiInterface::GetSize();

    // Every rank builds the whole network and draws the whole workload, but runs its own nodes.
    const auto serverNode = CreateObject<Node>(0);
    NodeContainer clientNodes;
    for (uint32_t i = 0; i < 16; ++i)
    {
        clientNodes.Create(1, ranks == 1 ? 0 : 1 + i % (ranks - 1));
    }
    const auto network = CreateObject<LlmTopologyHelper>();
    network->Build(clientNodes, serverNode);
    network->AssignStreams(1000);

    const auto servers = LlmServerHelper().Install(serverNode);
    const auto workload = CreateObject<LlmSyntheticWorkload>();
    workload->SetAttribute("Rate", DoubleValue(4));
    workload->SetAttribute("NumRequests", UintegerValue(60));
    workload->AssignStreams(0);
    const auto clients = LlmClientHelper(servers.Get(0)).Install(clientNodes, workload);

    LlmStatsHelper stats(out);
    stats.SetPart(rank);
    stats.Install(rank == 0 ? servers : ApplicationContainer());
    stats.Install(clients);
    Simulator::Run();
    stats.FinishPart();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
    {
        std::cout << stats.MergeParts(ranks);
    }
}

} // namespace

int
main(int argc, char* argv[])
{
    std::string out = "results/llm-distributed";
    CommandLine flags(__FILE__);
    flags.AddValue("out",
                   "The folder for results, which all ranks must share",
                   [&](const std::string& folder) {
                       out = folder;
                       return !folder.empty();
                   });
    flags.Parse(argc, argv);

    GlobalValue::Bind("SimulatorImplementationType", StringValue("ns3::DistributedSimulatorImpl"));
    MpiInterface::Enable(&argc, &argv);
    try
    {
        Simulate(out);
    }
    catch (const LlmError& error)
    {
        std::cerr << "error: " << error.what() << '\n';
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    Simulator::Destroy();
    MpiInterface::Disable();
    return 0;
}
