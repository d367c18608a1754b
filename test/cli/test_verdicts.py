"""The conclusions drawn from runs: throughput, saturation and capacity."""

from pathlib import Path
from typing import Dict

import pytest

from simulator import QUICK, refuse, run, snapshot, succeed, summary, table

BASE = ["--policy=chunked", "--network=none"]

# M/D/1 with a service of 100 ms: at most 10 requests/s are served.
ONE_SEAT = [*QUICK, "--policy=continuous", "--maxBatch=1", "--findCapacity"]


def search(folder: Path, *flags: str) -> Dict[str, str]:
    succeed(folder, *flags)
    [row] = table(folder / "results/capacity.csv")
    return row


def test_throughput_divides_by_the_time_to_the_last_outcome(tmp_path: Path) -> None:
    (tmp_path / "trace.csv").write_text("arrival_s,prompt_tokens,output_tokens\n0,10,5\n8,10,999\n")
    succeed(tmp_path, *BASE, "--trace=trace.csv", "--stepTime=10ms", "--timeout=2s")
    result = summary(tmp_path / "results/chunked")
    assert (result["duration"], result["request_throughput"]) == (10, 0.1)


def test_steady_throughput_is_free_of_ramp_and_drain(tmp_path: Path) -> None:
    succeed(tmp_path, *BASE, "--stepTime=10ms", "--outputTokens=1000", "--interArrival=100ms",
            "--numRequests=301")
    result = summary(tmp_path / "results/chunked")
    assert result["request_throughput"] == pytest.approx(301 / 40, rel=1e-3)
    assert result["steady_request_throughput"] == pytest.approx(10, rel=1e-3)
    assert result["steady_output_throughput"] == pytest.approx(10_000, rel=1e-3)


@pytest.mark.parametrize("flags, overload, light", [
    ("--turns=5 --promptTokens=1000", 3, 0.3),
    ("--gpu=h100 --servers=4 --prefillServers=2 --promptTokens=128 --outputTokens=1000", 40, 10),
    # Each request needs 100 ms of the server, however large the batch.
    ("--stepTime=10ms --seqTime=1ms --maxBatch=100000 --tokenBudget=1000000 --outputTokens=100",
     12, 8),
])
def test_saturation_is_seen_wherever_work_waits(tmp_path: Path, flags: str, overload: float,
                                                light: float) -> None:
    for rate in (overload, light):
        succeed(tmp_path, *BASE, *flags.split(), f"--rate={rate}", "--numRequests=10000")
        assert summary(tmp_path / "results/chunked")["saturated"] == (rate == overload)


def test_a_loose_slo_gives_the_rate_that_can_be_served(tmp_path: Path) -> None:
    row = search(tmp_path, *ONE_SEAT, "--slo=ttft:1h")
    assert 9.7 < float(row["capacity"]) < 10.2
    assert (row["limit"], row["too_short"]) == ("throughput", "false")


@pytest.mark.parametrize("flags", [
    "--promptTokens=256 --outputTokens=512",
    "--turns=10 --thinkTime=20s --promptTokens=500 --outputTokens=200",
])
def test_a_capacity_holds_on_a_long_run(tmp_path: Path, flags: str) -> None:
    workload = [*BASE, "--gpu=h100", *flags.split(), "--slo=ttft:1s,tpot:50ms"]
    row = search(tmp_path, *workload, "--findCapacity", "--runs=3")
    assert row["too_short"] == "false"
    for share in (0.97, 1.1):
        succeed(tmp_path, *workload, f"--rate={share * float(row['capacity'])}", "--RngRun=9",
                f"--duration={round(3 * float(row['measured_s']))}s", "--out=long")
        assert (summary(tmp_path / "long/chunked")["slo_attainment"] >= 0.9) == (share < 1)


def test_a_fixed_length_is_kept_and_marked_if_too_short(tmp_path: Path) -> None:
    done = succeed(tmp_path, *BASE, "--gpu=h100", "--promptTokens=256", "--outputTokens=512",
                   "--slo=ttft:1s,tpot:50ms", "--findCapacity", "--numRequests=1000")
    assert table(tmp_path / "results/capacity.csv")[0]["too_short"] == "true"
    assert "too short" in done.stdout and "too short" in done.stderr
    runs = table(tmp_path / "results/sweep.csv")
    assert {(row["requests"], row["warmup_requests"]) for row in runs} == {("900", "100")}


@pytest.mark.parametrize("warmup", ["2s", "600s"])
def test_a_search_makes_room_for_a_warmup(tmp_path: Path, warmup: str) -> None:
    row = search(tmp_path, *ONE_SEAT, "--slo=ttft:10.001ms", "--attainment=0.5",
                 f"--warmup={warmup}")
    assert float(row["capacity"]) == pytest.approx(5, rel=0.04)


def test_a_failed_search_leaves_earlier_results_whole(tmp_path: Path) -> None:
    search(tmp_path, *ONE_SEAT, "--slo=ttft:1s", "--numRequests=200")
    before = snapshot(tmp_path / "results")
    assert "needs --slo" in refuse(tmp_path, *ONE_SEAT, "--classes=a: share=1")
    assert run(tmp_path, *ONE_SEAT, "--slo=ttft:1s", "--trace=absent.csv").returncode == 1
    assert snapshot(tmp_path / "results") == before


def test_runs_that_another_search_reuses_are_kept(tmp_path: Path) -> None:
    for rate in (4, 2):
        search(tmp_path, *ONE_SEAT, "--slo=ttft:1s", "--numRequests=200", f"--rate={rate}")
        for row in table(tmp_path / "results/sweep.csv"):
            assert (tmp_path / "results" / row["folder"] / "summary.json").exists()
