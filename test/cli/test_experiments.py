"""Sweeps, replications, tasks and the capacity search."""

import json
import math
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Dict, List

import pytest

from simulator import LLM_SIM, QUICK, refuse, run, snapshot, succeed, summary, table

SWEEP = [*QUICK, "--policy=static,continuous", "--sweep=rate:5,20", "--runs=3",
         "--sweep=ns3::LlmEngine::MaxBatch:1,4"]

# M/D/1 with a service of 100 ms. A request meets this SLO if it hardly waits, which one in
# 1 - load does; half of them do at 5 requests/s.
SEARCH = [*QUICK, "--policy=continuous", "--maxBatch=1", "--slo=ttft:10.001ms", "--findCapacity",
          "--attainment=0.5", "--runs=4"]


def ages(folder: Path) -> Dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in folder.glob("runs/*/summary.json")}


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_sweep_has_a_row_and_a_folder_for_each_combination(tmp_path: Path) -> None:
    succeed(tmp_path, *SWEEP, "--RngRun=7")
    rows = table(tmp_path / "results/sweep.csv")
    assert [tuple(row.values())[:4] for row in rows] == [
        (rate, seats, policy, number) for rate in ["5", "20"] for seats in "14"
        for policy in ["static", "continuous"] for number in "789"]
    for row in rows:
        stored = summary(tmp_path / "results" / row["folder"])
        assert float(row["p99_ttft_ms"]) == stored["p99_ttft_ms"]

    succeed(tmp_path, *QUICK, "--policy=continuous", "--rate=20", "--maxBatch=4", "--RngRun=9",
            "--out=alone")
    assert (table(tmp_path / "alone/continuous/requests.csv")
            == table(tmp_path / "results" / rows[-1]["folder"] / "requests.csv"))


def test_intervals_are_students(tmp_path: Path) -> None:
    succeed(tmp_path, *QUICK, "--policy=static", "--runs=5")
    values = [float(row["mean_e2el_ms"]) for row in table(tmp_path / "results/sweep.csv")]
    [row] = [row for row in table(tmp_path / "results/sweep-means.csv")
             if row["metric"] == "mean_e2el_ms"]
    half = 2.776445 * statistics.stdev(values) / math.sqrt(5)
    assert half > 0
    assert float(row["ci95_low"]) == pytest.approx(statistics.mean(values) - half)
    assert float(row["ci95_high"]) == pytest.approx(statistics.mean(values) + half)


def test_replications_of_nothing_random_get_a_warning(tmp_path: Path) -> None:
    assert "nothing in these runs is random" in succeed(
        tmp_path, *QUICK, "--concurrency=2", "--runs=2").stderr


@pytest.mark.parametrize("args", [
    SWEEP, [*SEARCH, "--numRequests=100", "--capacityTolerance=0.2", "--sweep=clients:1,2"]])
def test_jobs_and_tasks_change_no_result(tmp_path: Path, args: List[str]) -> None:
    succeed(tmp_path, *args, "--jobs=1", "--out=one")
    succeed(tmp_path, *args, "--jobs=5", "--out=five")
    assert snapshot(tmp_path / "one") == snapshot(tmp_path / "five")

    out = "it's $HOME; ok"
    commands = succeed(tmp_path, *args, f"--out={out}", "--printCommands").stdout
    assert not ages(tmp_path / out)
    subprocess.run(["xargs", "-d", "\n", "-n1", "-P3", "sh", "-c"], input=commands, text=True,
                   cwd=tmp_path, check=True)
    succeed(tmp_path, *args, f"--out={out}", "--merge")
    assert snapshot(tmp_path / out) == snapshot(tmp_path / "one")


def test_a_merge_names_what_is_missing_and_takes_nothing_stale(tmp_path: Path) -> None:
    args = [*QUICK, "--policy=static", "--runs=3"]
    succeed(tmp_path, *args, "--task=0")
    succeed(tmp_path, *args, "--task=1", "--maxBatch=1")
    done = run(tmp_path, *args, "--merge")
    assert done.returncode == 1 and "2 of 3 runs are missing" in done.stderr
    assert [row["run"] for row in table(tmp_path / "results/sweep.csv")] == ["1"]
    assert "--out of their own" in refuse(tmp_path, *args, "--task=2", "--maxBatch=1")


def test_awkward_values_stay_text(tmp_path: Path) -> None:
    variable = "ns3::UniformRandomVariable[Min=1|Max=9]"
    succeed(tmp_path, "--stepTime=1ms", "--transport=flow", "--policy=static", "--outputTokens=2",
            "--sweep=duration:5s", "--sweep=linkDelay:1ms,2ms;3ms",
            f"--sweep=promptTokens:4,{variable}", "--sweep=ns3::LlmStats::Label:=1+1")
    rows = table(tmp_path / "results/sweep.csv")
    assert [tuple(row.values())[:4] for row in rows] == [
        ("5s", delay, prompt, "'=1+1") for delay in ["1ms,2ms", "3ms"]
        for prompt in ["4", variable]]
    assert list(rows[0])[0] == "duration_setting" and float(rows[0]["duration"]) > 0
    assert len(ages(tmp_path / "results")) == 4


def test_a_failed_point_loses_no_other(tmp_path: Path) -> None:
    done = run(tmp_path, "--network=none", "--policy=chunked", "--sweep=gpu:h100,abacus,rtx4090")
    assert done.returncode == 1 and "1 of 3 runs failed" in done.stderr
    assert [row["gpu"] for row in table(tmp_path / "results/sweep.csv")] == ["h100", "rtx4090"]
    [failure] = json.loads((tmp_path / "results/experiment.json").read_text())["failures"]
    assert "abacus" in failure["error"]


def test_only_runs_that_are_still_right_are_reused(tmp_path: Path) -> None:
    trace = tmp_path / "t.csv"
    trace.write_text("arrival_s,prompt_tokens,output_tokens\n0,1,2\n")
    args = ["--trace=t.csv", "--network=none", "--stepTime=1ms", "--policy=static"]
    out = tmp_path / "results"
    succeed(tmp_path, *args, "--sweep=maxBatch:1,2")
    first = ages(out)
    succeed(tmp_path, *args, "--sweep=maxBatch:1,2,3", "--jobs=1")
    assert first.items() < ages(out).items()

    damaged = out / "runs/maxBatch=1_static_run=1/requests.csv"
    damaged.write_text(damaged.read_text()[:-10])
    succeed(tmp_path, *args, "--sweep=maxBatch:1,2")
    assert damaged.read_text().endswith("\n") and len(ages(out)) == 2

    trace.write_text("arrival_s,prompt_tokens,output_tokens\n0,1,3\n")
    succeed(tmp_path, *args, "--sweep=maxBatch:1,2")
    assert [float(row["mean_e2el_ms"]) for row in table(out / "sweep.csv")] == [3, 3]
    succeed(tmp_path, *args, "--sweep=maxBatch:1,2", "--costScale=2")
    assert [float(row["mean_e2el_ms"]) for row in table(out / "sweep.csv")] == [6, 6]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_sweep_leaves_no_process_and_resumes(tmp_path: Path, stop: int) -> None:
    args = [*QUICK, "--policy=static", "--jobs=2"]
    out = tmp_path / "results"
    with subprocess.Popen([LLM_SIM, *args, "--sweep=numRequests:5,1e7"], cwd=tmp_path,
                          stdout=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
                          ) as process:
        try:
            wait_until(lambda: ages(out))
        finally:
            process.send_signal(stop)
        # The output ends only when every child, which shares it, has ended too.
        process.communicate(timeout=60)
    assert process.returncode == -stop
    assert not (out / "sweep.csv").exists()

    stored = ages(out)
    assert "1 of 2 runs were stored" in succeed(tmp_path, *args, "--sweep=numRequests:5,6").stdout
    assert stored.items() < ages(out).items()
    assert not [name for name in os.listdir(out) if name.startswith(".")]


def test_capacity_matches_queueing_theory(tmp_path: Path) -> None:
    succeed(tmp_path, *SEARCH, "--numRequests=4000", "--sweep=costScale:1,0.1")
    rows = table(tmp_path / "results/capacity.csv")
    tried = [row for row in table(tmp_path / "results/sweep-means.csv")
             if row["metric"] == "slo_attainment"]
    slow = rows[0]
    assert float(slow["capacity"]) == pytest.approx(5, rel=0.05)
    assert 4.6 < float(slow["capacity_low"]) < 5 < float(slow["capacity_high"]) < 5.4
    assert float(rows[1]["capacity"]) > 50
    for row in rows:
        curve = {float(point["rate"]): float(point["mean"]) for point in tried
                 if point["costScale"] == row["costScale"]}
        capacity = float(row["capacity"])
        assert capacity == max(rate for rate, share in curve.items() if share >= 0.5)
        assert min(rate for rate in curve if rate > capacity) <= 1.025 * capacity


@pytest.mark.parametrize("slo, requests, status", [("1ms", 20, "none"), ("1h", 1, "unbounded")])
def test_a_search_without_an_answer_gives_no_number(tmp_path: Path, slo: str, requests: int,
                                                    status: str) -> None:
    succeed(tmp_path, *QUICK, "--policy=static", "--findCapacity", f"--slo=ttft:{slo}",
            f"--numRequests={requests}")
    [row] = table(tmp_path / "results/capacity.csv")
    assert (row["status"], row["capacity"]) == (status, "")
