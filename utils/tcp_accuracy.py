# SPDX-License-Identifier: GPL-2.0-only
"""Simulates a row that utils/measure-linux-tcp wrote, and compares the two."""

import csv
import math
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

RECORDED = Path(__file__).resolve().parents[1] / "test/cli/measured/linux-tcp.csv"

Row = dict[str, str]


@dataclass(frozen=True)
class Figure:
    """In milliseconds."""

    measured: float
    simulated: float
    bound: float  # A share of the measured
    noise: float  # The 95% half-width of their difference

    @property
    def error(self) -> float:
        return self.simulated / self.measured - 1

    @property
    def is_close(self) -> bool:
        return abs(self.simulated - self.measured) <= self.bound * self.measured + self.noise


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def is_lossy(row: Row) -> bool:
    return float(row["loss"]) > 0


def simulate(program: Path, row: Row, flags: list[str]) -> list[Row]:
    """The requests, in the order in which they were sent."""
    users = int(row["users"])
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(
            [program, "--policy=continuous", f"--stepTime={row['step_ms']}ms", f"--clients={users}",
             f"--concurrency={users}", f"--thinkTime={row['think_s']}s",
             f"--numRequests={int(row['replies']) + users}",
             f"--promptTokens={row['prompt_tokens']}", f"--outputTokens={row['output_tokens']}",
             f"--linkDelay={row['delay_ms']}ms", f"--lossRate={row['loss']}",
             f"--linkRate={row.get('rate_mbps', 100)}Mbps", f"--out={out}", *flags],
            check=True, capture_output=True)
        requests = read_rows(Path(out, "continuous/requests.csv"))
    return sorted(requests, key=lambda request: float(request["sent_s"]))


def span_ms(request: Row, start: str, end: str) -> float:
    return (float(request[end]) - float(request[start])) * 1e3


def compare(program: Path, row: Row, flags: list[str]) -> dict[str, Figure]:
    """Over the replies on reused connections: ttft, unqueued_ttft, which leaves out the wait for
    the server's next step, and stall. Over the others: first_ttft."""
    def mean_of(column: str, values: list[float], bound: float) -> Figure:
        # Without loss, the simulated replies differ by cause and not by chance.
        own = 1.96 * statistics.stdev(values) / math.sqrt(len(values)) if is_lossy(row) else 0
        return Figure(float(row[f"{column}_ms"]), statistics.mean(values), bound,
                      math.hypot(float(row[f"{column}_ci_ms"]), own))

    requests = simulate(program, row, flags)
    users = int(row["users"])
    first, later = requests[:users], requests[users:]
    ttfts = [span_ms(request, "sent_s", "client_first_token_s") for request in first + later]
    unqueued = [ttft - span_ms(request, "arrived_s", "scheduled_s")
                for ttft, request in zip(ttfts[users:], later)]
    bound = 0.1 if is_lossy(row) else 0.05
    return {"first_ttft": Figure(float(row["first_ttft_ms"]), statistics.mean(ttfts[:users]),
                                 bound, 0),
            "ttft": mean_of("ttft", ttfts[users:], bound),
            "unqueued_ttft": mean_of("ttft", unqueued, bound),
            "stall": mean_of("stall", [float(request["stall_s"]) * 1e3 for request in later], 0.25)}


def describe(row: Row) -> str:
    """The columns that make the case."""
    return " ".join(f"{name}={value}" for name, value in row.items()
                    if name in ("delay_ms", "step_ms") or not name.endswith("_ms"))
