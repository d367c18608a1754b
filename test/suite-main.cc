// SPDX-License-Identifier: GPL-2.0-only

// Runs ns-3 test suites where there is no ns-3 tree, and so no test.py.

#include "ns3/test.h"

int
main(int argc, char* argv[])
{
    return ns3::TestRunner::Run(argc, argv);
}
