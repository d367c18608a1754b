"""Compares the flow transport with tcp. Run it through utils/flow-accuracy."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from runs import DOC, Flags, format_table, simulate, uniform

# Summary key, heading, and the largest error in percent that counts as holding.
METRICS = [
    ("mean_ttft_ms", "TTFT", 2),
    ("p99_ttft_ms", "p99 TTFT", 2),
    ("mean_e2el_ms", "E2E", 2),
    ("p99_e2el_ms", "p99 E2E", 2),
    ("mean_uplink_ms", "Uplink", 5),
]

# Short replies and a quick prefill, so that the server does not hide the network's error.
SHORT: Flags = {"numRequests": 1000, "outputTokens": uniform(8, 24), "prefillTokenTime": "1us"}
MIXED: Flags = {**SHORT, "promptTokens": uniform(1, 32768)}
LONG: Flags = {**SHORT, "promptTokens": 32768, "rate": 4, "numRequests": 300}
STREAMS: Flags = {"numRequests": 1000, "linkDelay": "5ms"}
KV: Flags = {
    **SHORT,
    "servers": 4,
    "numRequests": 200,
    "promptTokens": uniform(256, 4096),
    "linkDelay": "1ms",
    "prefillServers": 2,
    "fabricRate": "1Gbps",
    "ns3::LlmServer::KvBytesPerToken": 1024,
}

# At 14.5 requests/s, MIXED prompts are 7.9 Mb/s on the wire, and standard replies 9.6 Mb/s.
HOLDS: dict[str, Flags] = {
    "Standard load, 20 ms": {"numRequests": 500},
    **{
        f"{name}, {delay} ms": {**flags, "linkDelay": f"{delay}ms"}
        for name, flags in [("Short prompts", SHORT), ("Mixed prompts", MIXED), ("32k", LONG)]
        for delay in (1, 20, 100)
    },
    "Mixed prompts, quick server": {**MIXED, "stepTime": "1ms", "prefillTokenTime": "0.1us"},
    "Mixed prompts, IPv6": {**MIXED, "ns3::LlmTopologyHelper::Ipv6": "true"},
    "Mixed prompts, 5 Mb/s access": {**MIXED, "linkRate": "5Mbps"},
    "Mixed prompts, ns-3's TCP": {**MIXED, "tcp": "ns3"},
    "Mixed prompts, 4 servers": {**MIXED, "servers": 4},
    **{
        f"Prompts fill 45%, {delay} ms": {
            **MIXED, "bottleneckRate": "17.6Mbps", "linkDelay": f"{delay}ms"
        }
        for delay in (1, 20, 100)
    },
    **{
        f"Tokens fill 45%, {delay} ms": {
            **STREAMS, "bottleneckRate": "21.3Mbps", "linkDelay": f"{delay}ms"
        }
        for delay in (1, 20)
    },
}

BEYOND: dict[str, Flags] = {
    "Prompts fill 80%": {**MIXED, "bottleneckRate": "9.9Mbps"},
    "Prompts fill 45%, 50-packet queue": {
        **MIXED, "bottleneckRate": "17.6Mbps", "ns3::LlmTopologyHelper::QueueSize": "50p"
    },
    "Prompts fill 45%, FqCoDel": {
        **MIXED,
        "bottleneckRate": "17.6Mbps",
        "ns3::LlmTopologyHelper::BottleneckQueueDisc": "fq-codel",
    },
    "Tokens fill 70%": {**STREAMS, "bottleneckRate": "13.7Mbps"},
    "Tokens fill 90%": {**STREAMS, "bottleneckRate": "10.7Mbps"},
    "KV caches of 2 MB, 1 Gb/s fabric": KV,
    "The same on leaf-spine, jumbo frames": {
        **KV,
        "fabric": "leaf-spine",
        "fabricMtu": 9000,
        "ns3::LlmTopologyHelper::ServersPerLeaf": 2,
        "ns3::LlmTopologyHelper::Spines": 2,
    },
    "Mixed prompts, HTTP/2 and TLS": {**MIXED, "http": 2, "tls": "true"},
    "Prompts of 2 MB, 20 ms": {
        **SHORT, "numRequests": 60, "rate": 1, "promptTokens": 500000, "prefillTokenTime": "0.1us"
    },
}


def traced(rows: str, period: str = "0s") -> Flags:
    """Every client's link follows these rows of time_s, rate_mbps and delay_ms."""
    return {
        "numRequests": 500,
        "promptTokens": uniform(1, 8192),
        "outputTokens": uniform(32, 96),
        "stepTime": "20ms",
        "prefillTokenTime": "1us",
        "linkTrace": "time_s,rate_mbps,delay_ms\n" + rows.replace(" ", "\n"),
        "ns3::LlmTopologyHelper::LinkTracePeriod": period,
    }


CHANGING: dict[str, Flags] = {
    "2 to 50 Mb/s, 15 to 40 ms": traced("0,50,20 1,5,30 2,20,15 3,2,40", "4s"),
    "Down 50 ms in every 2 s": traced("0,100,20 1.95,0,20", "2s"),
    "Down 2 s in every 10 s": traced("0,100,20 8,0,20", "10s"),
    "Down once for 20 s": traced("0,100,20 10,0,20 30,100,20"),
}


def compare(build: Path, flags: Flags) -> tuple[list[float], bool]:
    """Returns flow's error in each metric, in percent, and whether it gave a warning of its own."""
    summaries: list[dict[str, Any]] = []
    for transport in ("tcp", "flow"):
        with tempfile.TemporaryDirectory() as out:
            changes = {**flags, "transport": transport}
            if "linkTrace" in flags:
                Path(out, "link.csv").write_text(flags["linkTrace"])
                changes["linkTrace"] = f"{out}/link.csv"
            summaries.append(simulate(build, Path(out, "results"), changes)[1])
    tcp, flow = summaries
    errors = [100 * (flow[key] / tcp[key] - 1) for key, _, _ in METRICS]
    return errors, "use the tcp transport" in (flow["warnings"] or "")


def main() -> None:
    parser = argparse.ArgumentParser(prog="utils/flow-accuracy")
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", default="")
    args = parser.parse_args()

    groups = {"Within the limits": HOLDS, "Beyond them": BEYOND, "Links that change": CHANGING}
    cases = {
        name: flags
        for group in groups.values()
        for name, flags in group.items()
        if args.only in name
    }
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)
    results = {}
    with ThreadPoolExecutor(jobs) as pool:
        for name, result in zip(cases, pool.map(lambda f: compare(args.build, f), cases.values())):
            results[name] = result
            print(f"[{len(results)}/{len(cases)}] {name}", file=sys.stderr)

    text = ""
    for title, group in groups.items():
        rows = [
            [name, *(f"{error:+.2f}%" for error in errors), "yes" if warns else "no"]
            for name, (errors, warns) in results.items()
            if name in group
        ]
        if rows:
            text += format_table([[title, *(metric[1] for metric in METRICS), "Warns"], *rows])
            text += "\n"
    print(text, end="")
    if not args.only:
        (DOC / "flow-accuracy.inc").write_text(".. Written by utils/flow-accuracy.\n\n" + text)

    missed = [
        f"{name}: {heading} is off by {error:+.2f}%"
        for name, (errors, _) in results.items()
        for error, (_, heading, limit) in zip(errors, METRICS)
        if name in HOLDS and abs(error) > limit
    ]
    if missed or not results:
        sys.exit("\n".join(missed) or f"no case has '{args.only}' in its name")


if __name__ == "__main__":
    main()
