"""Paired differences between policies, and the bounds of intervals."""

import statistics
from pathlib import Path
from typing import Dict

import pytest

from simulator import QUICK, succeed, summary, table

PAIR = [*QUICK, "--policy=static,continuous"]


def difference(folder: Path, metric: str = "mean_ttft_ms") -> Dict[str, str]:
    (row,) = [row for row in table(folder / "results/differences.csv")
              if (row["policy"], row["metric"]) == ("continuous", metric)]
    assert row["baseline"] == "static"
    return row


def test_runs_are_paired_by_their_number(tmp_path: Path) -> None:
    done = succeed(tmp_path, *PAIR, "--rate=5", "--runs=3")
    ttft = {(row["policy"], row["run"]): float(row["mean_ttft_ms"])
            for row in table(tmp_path / "results/sweep.csv")}
    values = [ttft["continuous", run] - ttft["static", run] for run in "123"]
    half = 4.302653 * statistics.stdev(values) / 3 ** 0.5  # Student's t for 2 degrees of freedom
    row = difference(tmp_path)
    assert float(row["ci95_low"]) == pytest.approx(statistics.mean(values) - half, rel=1e-5)
    assert float(row["ci95_high"]) == pytest.approx(statistics.mean(values) + half, rel=1e-5)
    assert "continuous - static" in done.stdout and "TPOT mean ms" in done.stdout


def test_one_run_is_paired_by_request(tmp_path: Path) -> None:
    succeed(tmp_path, *PAIR, "--rate=5", "--numRequests=2000", "--warmupRequests=100")
    for metric in ["mean_ttft_ms", "mean_e2el_ms"]:
        row = difference(tmp_path, metric)
        means = [summary(tmp_path / "results" / name)[metric] for name in ["continuous", "static"]]
        assert (row["pairs"], row["caveat"]) == ("1900", "")
        assert float(row["difference"]) == pytest.approx(means[0] - means[1])
        assert float(row["ci95_low"]) < float(row["difference"]) < float(row["ci95_high"]) < 0
    succeed(tmp_path, *QUICK, "--policy=static")
    assert not (tmp_path / "results/differences.csv").exists()


@pytest.mark.parametrize("flags, caveat", [
    ("--rate=5 --numRequests=100", "too-short"),
    ("--rate=5 --numRequests=100 --turns=3", "too-short"),
    ("--rate=50 --maxBatch=2 --numRequests=1000", "saturated"),
    ("--concurrency=8 --thinkTime=ns3::ExponentialRandomVariable[Mean=0.1] --duration=30s",
     "requests-differ"),
    ("--rate=5 --numRequests=1000 --timeout=150ms", "incomplete"),
])
def test_no_interval_is_given_where_none_holds(tmp_path: Path, flags: str, caveat: str) -> None:
    succeed(tmp_path, *PAIR, *flags.split())
    row = difference(tmp_path)
    assert (row["caveat"], row["ci95_low"], row["ci95_high"]) == (caveat, "", "")


def test_intervals_stay_within_what_a_figure_can_be(tmp_path: Path) -> None:
    done = succeed(tmp_path, "--policy=chunked", "--network=none", "--rate=4", "--runs=2",
                   "--slo=ttft:1s")
    rows = {row["metric"]: row for row in table(tmp_path / "results/sweep-means.csv")
            if row["ci95_low"] and row["metric"] != "backlog_growth"}
    assert min(float(row["ci95_low"]) for row in rows.values()) == 0
    assert float(rows["slo_attainment"]["ci95_high"]) == 1
    assert float(rows["slo_met"]["ci95_high"]) == float(rows["requests"]["mean"])
    assert " to 100.0)" in done.stdout
