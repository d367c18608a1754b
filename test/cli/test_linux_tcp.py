"""llm-sim against what utils/measure-linux-tcp recorded of a running kernel."""

import sys
from pathlib import Path

import pytest
from simulator import LLM_SIM, refuse, succeed, summary

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "utils"))
from tcp_accuracy import RECORDED, compare, describe, is_lossy, read_rows  # noqa: E402

ROWS = read_rows(RECORDED)
SHORT = ["--policy=continuous", "--stepTime=10ms", "--numRequests=1", "--outputTokens=2"]


@pytest.mark.parametrize("transport", ["tcp", "flow"])
@pytest.mark.parametrize("row", [row for row in ROWS if not is_lossy(row)], ids=describe)
def test_ttft_without_loss(row, transport):
    figures = compare(Path(LLM_SIM), row, [f"--transport={transport}"])
    assert figures["first_ttft"].is_close
    assert figures["ttft"].is_close


@pytest.mark.parametrize("row", filter(is_lossy, ROWS), ids=describe)
def test_ttft_and_stalls_under_loss(row):
    figures = compare(Path(LLM_SIM), {**row, "replies": "480"}, [])
    assert figures["ttft"].is_close
    assert figures["stall"].is_close


def test_the_bounds_tell_ns3_from_linux():
    row = next(row for row in ROWS if (row["prompt_tokens"], row["think_s"]) == ("48000", "3"))
    assert not compare(Path(LLM_SIM), row, ["--tcp=ns3"])["ttft"].is_close


@pytest.mark.parametrize("flags, profile", [([], "linux"), (["--tcp=ns3"], "ns3"),
                                            (["--transport=flow", "--tcp=ns3"], "ns3"),
                                            (["--ns3::TcpSocketBase::Sack=false"], "ns3")])
def test_the_summary_names_the_profile_in_use(tmp_path, flags, profile):
    succeed(tmp_path, *SHORT, *flags)
    config = summary(tmp_path / "results/continuous")["config"]
    assert config["ns3::LlmTcpTransport::Profile"] == profile


def test_a_profile_that_is_unknown_or_unused_is_named(tmp_path):
    assert "--tcp must be linux or ns3" in refuse(tmp_path, *SHORT, "--tcp=bsd")
    assert "--tcp had no effect" in succeed(tmp_path, *SHORT, "--transport=udp", "--tcp=ns3").stderr
