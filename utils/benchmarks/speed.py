"""Measures the parts and whole runs. Run it through utils/benchmark."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any, Callable, Iterator

from runs import DOC, Flags, Usage, execute, format_table, simulate, uniform

REPEATS = 3
NONE: Flags = {"network": "none"}
FLOW: Flags = {"network": "wan", "transport": "flow"}
TCP: Flags = {"network": "wan", "transport": "tcp"}

Row = list[str]


def at_most(case: str, value: float, limit: float, unit: str, detail: str = "") -> Row:
    digits = 0 if value >= 20 else 2
    return [
        case,
        f"{value:,.{digits}f}{unit}" + (f" ({detail})" if detail else ""),
        f"at most {limit:g}{unit}",
        "met" if value <= limit else "**missed**",
    ]


def best(measure: Callable[[], Usage], repeats: int) -> Usage:
    return min((measure() for _ in range(repeats)), key=lambda usage: usage.seconds)


class Benchmark:
    """Each case yields rows. What several of them need is measured once."""

    def __init__(self, build: Path, out: Path, quick: bool) -> None:
        self.build = build
        self.out = out
        self.many = 100_000 if quick else 1_000_000
        self.few = self.many // 10
        self.over_tcp = 60 if quick else 600
        self.summary: dict[str, Any] = {}

    @cached_property
    def parts(self) -> dict[str, float]:
        """Seconds for an item of each Google Benchmark, at best."""
        report = subprocess.check_output(
            [
                str(self.build / "llm-parts-benchmark"),
                "--benchmark_format=json",
                f"--benchmark_repetitions={REPEATS}",
            ]
        )
        parts: dict[str, float] = {}
        for run in json.loads(report)["benchmarks"]:
            if run["run_type"] == "iteration":
                seconds = 1 / run["items_per_second"]
                parts[run["label"]] = min(seconds, parts.get(run["label"], seconds))
        return parts

    @property
    def event(self) -> float:
        return self.parts["An empty event (E)"]

    def run(self, flags: Flags, requests: int, repeats: int = REPEATS) -> Usage:
        def once() -> Usage:
            usage, self.summary = simulate(self.build, self.out, {**flags, "numRequests": requests})
            return usage

        return best(once, repeats)

    def run_bare(self, *arguments: object, repeats: int = REPEATS) -> Usage:
        return best(lambda: execute([self.build / "llm-bare-network", *arguments]), repeats)

    def cost(self, case: str, usage: Usage, limit: float) -> Row:
        seconds = usage.seconds / self.many
        return at_most(case, seconds / self.event, limit, " E", f"{1 / seconds:,.0f} requests/s")

    @cached_property
    def plain_many(self) -> Usage:
        return self.run(NONE, self.many)

    @cached_property
    def plain_few(self) -> Usage:
        return self.run(NONE, self.few)

    @cached_property
    def flow_many(self) -> Usage:
        return self.run(FLOW, self.many, 2)

    def no_network(self) -> Iterator[Row]:
        yield self.cost("No network, a request", self.plain_many, 50)

    def prefix_cache(self) -> Iterator[Row]:
        case = "The same with a prefix cache under eviction and a profile table"
        data = os.environ.get("LLM_SERVING_DATA")
        if not data:
            yield [case, "needs LLM_SERVING_DATA", "at most 150 E", "skipped"]
            return
        flags = {
            **NONE,
            **dict.fromkeys(["stepTime", "seqTime", "prefillTokenTime"]),
            "profile": Path(data) / "profiles" / "pro6000-llama8b-tp1",
            "model": "llama-3.1-8b",
            "kvTokens": 131072,
            "promptTokens": uniform(128, 384),
            "systemPromptTokens": 256,
            "systemPrompts": 200,
        }
        usage = self.run(flags, self.many, 1)
        if self.summary["saturated"] or not 0 < self.summary["prefix_hit_rate"]:
            sys.exit("the prefix cache case is saturated or has no hits")
        yield self.cost(case, usage, 150)

    def flow(self) -> Iterator[Row]:
        yield self.cost("``flow`` on ``wan``, a request", self.flow_many, 300)

    def tcp(self) -> Iterator[Row]:
        ours, bare = [], []
        for _ in range(2):
            ours.append(self.run(TCP, self.over_tcp, 1).seconds)
            requests = self.out / "chunked" / "requests.csv"
            step = f"{self.summary['mean_tpot_ms']:.3f}ms"
            bare.append(self.run_bare(32, requests, step, repeats=1).seconds)
        tokens = self.summary["total_output_tokens"]
        gain = (min(ours) / self.over_tcp) / (self.flow_many.seconds / self.many)
        yield [
            "Speed of ``flow`` against ``tcp``",
            f"{gain:,.0f}x",
            "over 200x",
            "met" if gain > 200 else "**missed**",
        ]
        speed = f"{tokens / min(ours):,.0f} tokens/s"
        yield at_most("``tcp`` against bare sockets", min(ours) / min(bare), 1.15, "x", speed)
        crowd = self.run({**TCP, "clients": 1000}, self.over_tcp, 1).seconds
        ratio = (crowd / self.summary["total_output_tokens"]) / (min(ours) / tokens)
        yield at_most("A ``tcp`` token, 1,000 clients against 32", ratio, 2.5, "x")

    def growth(self) -> Iterator[Row]:
        ratio = self.plain_many.seconds / self.plain_few.seconds
        yield at_most(f"{self.many:,} requests against {self.few:,}", ratio, 11, "x")
        yield at_most(f"Memory for {self.many:,}", self.plain_many.megabytes, 150, " MB")
        ratio = self.flow_many.seconds / self.run(FLOW, self.few).seconds
        yield at_most("The same growth under ``flow``", ratio, 11, "x")
        yield at_most("The same memory under ``flow``", self.flow_many.megabytes, 150, " MB")

    def overload(self) -> Iterator[Row]:
        for order in ("fcfs", "priority", "shortest", "fair"):
            flags = {**NONE, "rate": 1e6, "order": order}
            if order == "priority":
                flags["classes"] = "urgent: priority=0; patient: priority=1"
            ratio = self.run(flags, self.few).seconds / self.plain_few.seconds
            yield at_most(f"A request with {self.few:,} queued, ``{order}``", ratio, 2, "x")

    def set_up(self) -> Iterator[Row]:
        clients = self.few // 10
        ours = self.run({**FLOW, "clients": clients}, 1).seconds
        ratio = ours / self.run_bare(clients).seconds
        case = f"Set-up of {clients:,} ``flow`` clients against bare nodes and links"
        yield at_most(case, ratio, 1.5, "x", f"{ours:.1f} s")

    def cluster(self) -> Iterator[Row]:
        flags = {**FLOW, "servers": 64, "rate": 64 * 14.5, "bottleneckRate": "10Gbps"}
        seconds = self.run(flags, self.many, 1).seconds
        cost = f"{seconds / self.many / self.event:,.0f} E"
        case = "A request under ``flow``, 64 servers against one"
        yield at_most(case, seconds / self.flow_many.seconds, 3, "x", cost)

    def describe_method(self) -> str:
        cache = (self.build / "CMakeCache.txt").read_text()
        build_type = re.findall(r"CMAKE_BUILD_TYPE:\w+=(.*)", cache)[0]
        cpu_info = Path("/proc/cpuinfo")
        processors = cpu_info.read_text() if cpu_info.exists() else ""
        models = re.findall(r"model name\s*: (.*)", processors)
        return (
            f"Measured on {models[0] if models else platform.machine()} with a {build_type} build,"
            f" where E was {self.event * 1e9:.0f} ns.\n"
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="utils/benchmark")
    parser.add_argument("build", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", default="")
    parser.add_argument("--out", type=Path)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as out:
        bench = Benchmark(args.build, Path(out), args.quick)
        rows = [["Whole runs", "Measured", "Target", "Verdict"]]
        for case in (
            bench.no_network,
            bench.prefix_cache,
            bench.flow,
            bench.tcp,
            bench.growth,
            bench.overload,
            bench.set_up,
            bench.cluster,
        ):
            if args.only in case.__name__:
                print(f"Measuring {case.__name__}", file=sys.stderr)
                rows += case()

    parts = [
        [name, f"{seconds * 1e9:,.0f}", f"{seconds / bench.event:,.1f}"]
        for name, seconds in bench.parts.items()
    ]
    sections = [bench.describe_method(), format_table([["Parts", "ns", "E"], *parts])]
    if len(rows) > 1:
        sections.insert(1, format_table(rows))
    text = "\n".join(sections)
    print(text, end="")
    target = args.out or (None if args.quick or args.only else DOC / "performance.inc")
    if target:
        target.write_text(".. Written by utils/benchmark.\n\n" + text)


if __name__ == "__main__":
    main()
