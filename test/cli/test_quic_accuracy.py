"""quic against what utils/measure-quic recorded. With -s it prints the manual's rows."""

from pathlib import Path
from statistics import mean

import pytest
from simulator import succeed, table

ROWS = table(Path(__file__).parent / "measured" / "aioquic.csv")

# What the real stack spends in Python on a request, and on a handshake.
REQUEST_CPU_MS = 5
HANDSHAKE_CPU_MS = 20


@pytest.mark.parametrize("row", ROWS, ids="{0[delay_ms]}ms-{0[loss]}-{0[prompt_tokens]}".format)
def test_quic_is_near_aioquic(tmp_path, row):
    users = int(row["users"])
    succeed(tmp_path, "--out=out", "--transport=quic", "--policy=continuous",
            "--ns3::LlmQuicTransport::DatagramBytes=1200", "--ns3::LlmServer::ReplyBytes=0",
            f"--clients={users}", f"--concurrency={users}", f"--thinkTime={row['think_s']}s",
            f"--numRequests={users + int(row['replies'])}", f"--stepTime={row['step_ms']}ms",
            f"--promptTokens={row['prompt_tokens']}", f"--outputTokens={row['output_tokens']}",
            f"--linkDelay={row['delay_ms']}ms", f"--lossRate={row['loss']}")
    requests = sorted(table(tmp_path / "out/continuous/requests.csv"),
                      key=lambda request: int(request["index"]))
    assert {request["status"] for request in requests} == {"completed"}
    ttfts = [1e3 * (float(request["client_first_token_s"]) - float(request["sent_s"]))
             for request in requests]
    first, ttft = mean(ttfts[:users]), mean(ttfts[users:])
    stall = mean(1e3 * float(request["stall_s"]) for request in requests[users:])
    print(f"\n{row['delay_ms']} ms, loss {row['loss']}, {row['prompt_tokens']} tokens:",
          *(f"{key} {row[key]} / {value:.1f}" for key, value in
            {"first_ttft_ms": first, "ttft_ms": ttft, "stall_ms": stall}.items()))

    real = {key: float(value) for key, value in row.items()}
    assert abs(ttft - real["ttft_ms"]) <= 0.15 * real["ttft_ms"] + REQUEST_CPU_MS
    assert abs(stall - real["stall_ms"]) <= 0.25 * real["stall_ms"] + 2 * real["stall_ci_ms"]
    if real["loss"] == 0:  # Under loss, a few handshakes say nothing
        assert abs(first - real["first_ttft_ms"]) <= 0.15 * real["first_ttft_ms"] + HANDSHAKE_CPU_MS
