"""The examples of access networks show the effects that the manual describes."""

from pathlib import Path
from typing import Any, Dict
from xml.etree import ElementTree

import pytest
from simulator import BUILD, succeed, summary, table

PCAP_MAGIC = bytes.fromhex("d4c3b2a1")


def run_cases(folder: Path, name: str) -> Dict[str, Any]:
    """Checks the files that every case must have, and returns the summaries."""
    if not (BUILD / name).exists():
        pytest.skip(f"{name} was not built")
    succeed(folder, "--out=my results", "--pcap", program=str(BUILD / name))
    cases = sorted((folder / "my results").iterdir())
    for case in cases:
        rows = table(case / "requests.csv")
        assert {(row["status"], row["received_tokens"]) for row in rows} == {("completed", "100")}

        least_bytes = 100 * 267 * len(rows)
        flows = ElementTree.parse(case / "flow-monitor.xml").findall("FlowStats/Flow")
        assert sum(int(flow.attrib["rxBytes"]) for flow in flows) > least_bytes
        capture = next(case.glob("*.pcap")).read_bytes()
        assert capture.startswith(PCAP_MAGIC) and len(capture) > least_bytes
    return {case.name: summary(case) for case in cases}


def test_udp_stalls_less_than_tcp(tmp_path: Path) -> None:
    cases = run_cases(tmp_path, "llm-loss")
    for loss in ("random", "bursty"):
        assert cases[f"udp-{loss}"]["mean_stall_ms"] < cases[f"tcp-{loss}"]["mean_stall_ms"] / 4


def test_only_udp_hides_losses_from_the_reader(tmp_path: Path) -> None:
    stall = {name: case["mean_stall_ms"]
             for name, case in run_cases(tmp_path, "llm-protocols").items()}
    assert 10 * stall["udp"] < min(stall["http-1.1"], stall["http-2"], stall["quic"])


def test_fq_codel_shields_tokens_from_a_download(tmp_path: Path) -> None:
    cases = run_cases(tmp_path, "llm-cross-traffic")
    alone = cases["alone"]["mean_network_ms"]
    assert cases["fifo"]["mean_network_ms"] > 3 * alone
    assert alone < cases["fq-codel"]["mean_network_ms"] < 1.2 * alone


def test_a_new_connection_pays_the_distance_four_times(tmp_path: Path) -> None:
    cases = run_cases(tmp_path, "llm-lte")
    extra = cases["cloud"]["mean_network_ms"] - cases["edge"]["mean_network_ms"]
    assert extra == pytest.approx(4 * (40 - 1), abs=5)


def test_distance_and_contention_slow_wifi(tmp_path: Path) -> None:
    cases = run_cases(tmp_path, "llm-wifi")
    near, far, contended = (cases[name]["mean_network_ms"] for name in ("near", "far", "contended"))
    assert near < far < contended


@pytest.mark.parametrize("flags, hops", [([], 1), (["--servers=2"], 2), (["--tls", "--http=2"], 1)])
def test_a_script_brings_its_own_transport(tmp_path: Path, flags: list[str], hops: int) -> None:
    succeed(tmp_path, *flags, "--numRequests=20", program=str(BUILD / "llm-own-transport"))
    result = summary(tmp_path / "results/chunked")
    assert result["completed"] == 20
    assert min(float(row["arrived_s"]) - float(row["sent_s"])
               for row in table(tmp_path / "results/chunked/requests.csv")
               ) == pytest.approx(0.02 * hops)
    assert result["mean_downlink_ms"] == pytest.approx(20 * hops)


@pytest.mark.parametrize("flags, warning", [
    ("--transport=udp --http=2", "--http at 1.1"),
    ("--transport=quic --tls=false", "--tls had no effect"),
    ("--network=none --http=2", "--http had no effect"),
    ("--servers=2 --fabricMtu=9000 --transport=quic", "--fabricMtu had no effect"),
    ("--servers=2 --fabricMtu=9000 --tcp=ns3", "--fabricMtu had no effect"),
])
def test_a_setting_that_a_transport_cannot_honour_is_named(tmp_path: Path, flags: str,
                                                           warning: str) -> None:
    done = succeed(tmp_path, "--policy=chunked", "--numRequests=2", *flags.split())
    assert warning in done.stderr
