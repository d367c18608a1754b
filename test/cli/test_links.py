"""Link traces, the fabric's flags and the figures of links, as llm-sim gives them."""

from pathlib import Path

import pytest
from simulator import BUILD, refuse, succeed, summary, table

COMMON = ["--policy=continuous", "--stepTime=10ms", "--outputTokens=5", "--numRequests=6",
          "--clients=2", "--out=out"]
SMALL = [*COMMON, "--promptTokens=16"]
UPLOADS = [*COMMON, "--promptTokens=1000", "--ns3::LlmClient::PromptTokenBytes=100"]


def write_trace(path: Path, delay_ms: int) -> None:
    path.write_text(f"time_s,rate_mbps,delay_ms\n0,1000,{delay_ms}\n")


@pytest.mark.parametrize("transport", ["tcp", "flow"])
@pytest.mark.parametrize("servers", [1, 2])
def test_traces_are_dealt_over_the_clients(tmp_path, transport, servers):
    write_trace(tmp_path / "near.csv", 5)
    write_trace(tmp_path / "far.csv", 50)
    done = succeed(tmp_path, *SMALL, "--linkTrace=near.csv,far.csv", f"--transport={transport}",
                   f"--servers={servers}")
    assert "warning" not in done.stderr
    rows = table(tmp_path / "out/continuous/requests.csv")
    assert {row["client"] for row in rows} == {"0", "1"}
    for row in rows:
        downlink = float(row["client_finished_s"]) - float(row["finished_s"])
        assert downlink == pytest.approx([0.005, 0.05][int(row["client"])], abs=2e-5)


def test_nothing_is_dropped_in_silence(tmp_path):
    rows = "".join(f"{i / 100},10,5\n" for i in range(30))
    (tmp_path / "t.csv").write_text("time_s,rate_mbps,delay_ms\n" + rows)
    said = succeed(tmp_path, *SMALL, "--linkTrace=t.csv", "--linkRate=1Mbps", "--linkDelay=1ms",
                   "--spines=3").stderr
    for words in ("--linkRate has no effect", "--linkDelay has no effect", "outlasts", "--spines"):
        assert words in said
    assert not succeed(tmp_path, *SMALL, "--linkTrace=t.csv", "--linkTracePeriod=1s").stderr
    assert "missing.csv" in refuse(tmp_path, *SMALL, "--linkTrace=t.csv,missing.csv")
    assert "FabricQueueSize" in succeed(tmp_path, *SMALL, "--servers=2", "--transport=flow",
                                        "--ns3::LlmTopologyHelper::FabricQueueSize=500p").stderr
    said = succeed(tmp_path, *SMALL, "--servers=2", "--oversubscription=2").stderr
    assert "--oversubscription has no effect without --fabric=leaf-spine" in said


def test_a_sweep_notices_a_changed_trace_in_a_list(tmp_path):
    write_trace(tmp_path / "a.csv", 5)
    times = []
    for delay in (5, 50):
        write_trace(tmp_path / "b.csv", delay)
        succeed(tmp_path, *SMALL, "--linkTrace=a.csv,b.csv", "--sweep=maxBatch:4,8")
        times.append(float(table(tmp_path / "out/sweep.csv")[0]["max_network_ms"]))
    assert times[1] > times[0] + 80


@pytest.mark.parametrize("transport", ["tcp", "flow"])
def test_busy_shares_follow_from_the_bytes(tmp_path, transport):
    succeed(tmp_path, *UPLOADS, f"--transport={transport}", "--linkRate=10Mbps", "--rate=0.2",
            "--warmupRequests=2")
    figures = summary(tmp_path / "out/continuous")
    tiers = {row["tier"]: row for row in table(tmp_path / "out/continuous/links.csv")}
    assert list(tiers) == ["access_up", "access_down", "bottleneck_up", "bottleneck_down"]
    bits = 4 * 100_000 * 8 * 1502 / 1448
    for tier, capacity in (("access_up", 2 * 10e6), ("bottleneck_up", 1e9)):
        share = figures[f"link.{tier}.busy_share"]
        assert share == pytest.approx(bits / capacity / figures["duration"], rel=0.02)
        assert float(tiers[tier]["busy_share"]) == pytest.approx(share)


def test_losses_are_counted_where_they_happen(tmp_path):
    succeed(tmp_path, *UPLOADS, "--lossRate=0.1")
    figures = summary(tmp_path / "out/continuous")
    # Some 450 segments go up, and each loss brings one more.
    assert 25 < figures["link.access_up.losses"] < 80
    assert figures["link.bottleneck_up.losses"] == figures["link.access_up.drops"] == 0
    succeed(tmp_path, *SMALL, "--network=none")
    assert not (tmp_path / "out/continuous/links.csv").exists()


@pytest.mark.parametrize("transport", ["tcp", "flow"])
def test_jumbo_frames_save_headers(tmp_path, transport):
    succeed(tmp_path, *SMALL, f"--transport={transport}", "--servers=2", "--prefillServers=1",
            "--fabricRate=1Gbps", "--fabricMtu=9000", "--concurrency=1",
            "--ns3::LlmServer::KvBytesPerToken=262144")
    # Segments of 1448 bytes would take 3% longer.
    assert summary(tmp_path / "out/continuous")["mean_transfer_ms"] == pytest.approx(
        2**22 * 8 * 9002 / 8948 / 1e6, rel=0.01)


def test_dctcp_spares_an_incast_its_timeouts(tmp_path):
    if not (BUILD / "llm-incast").exists():
        pytest.skip("llm-incast was not built")
    succeed(tmp_path, "--out=out", program=str(BUILD / "llm-incast"))
    cases = {case.name: summary(case) for case in (tmp_path / "out").iterdir()}
    cubic, dctcp = cases["cubic-100p"], cases["dctcp-100p"]
    assert cubic["link.server_down.drops"] > 0 == cubic["link.server_down.marks"]
    assert dctcp["link.server_down.marks"] > 0 == dctcp["link.server_down.drops"]
    # Eight caches of 1 MiB, with their headers, through one port of 10 Gb/s.
    least_ms = 8 * 2**20 * 8 * 1502 / 1448 / 1e7
    assert dctcp["max_transfer_ms"] == pytest.approx(least_ms, rel=0.03)
    assert least_ms < cases["dctcp-40p"]["max_transfer_ms"] < 2 * least_ms
    assert cases["cubic-40p"]["max_transfer_ms"] > 200
