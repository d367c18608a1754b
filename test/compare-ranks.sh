#!/usr/bin/env bash
# Usage, from the top of an ns-3 tree built with MPI: compare-ranks.sh FOLDER
# Checks that two ranks give every request the same result as one rank does.
set -euo pipefail

mpirun=(mpirun --oversubscribe)
[ "$(id -u)" != 0 ] || mpirun+=(--allow-run-as-root)
for ranks in 1 2; do
    timeout 600 ./ns3 run --no-build llm-distributed \
        --command-template="${mpirun[*]} -np $ranks %s --out=$1/ranks-$ranks"
    sort "$1/ranks-$ranks/requests.csv" >"$1/ranks-$ranks.csv"
done

diff "$1/ranks-1.csv" "$1/ranks-2.csv"
completed=$(grep -c ,completed, "$1/ranks-2.csv")
echo "One rank and two agree on all $completed completed requests."
