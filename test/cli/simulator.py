"""Runs llm-sim, or another program of the build, in a folder of its own."""

import csv
import json
import os
import subprocess
from pathlib import Path
from typing import Any, Dict, List, Optional

BUILD = Path(os.environ.get("LLM_SERVING_BUILD", "build")).resolve()
LLM_SIM = str(BUILD / "llm-sim")

# Every request takes ten steps of 10 ms once it has a seat.
QUICK = ["--network=none", "--stepTime=10ms", "--promptTokens=16", "--outputTokens=10"]


def run(folder: Path, *args: str, env: Optional[Dict[str, str]] = None,
        program: str = LLM_SIM) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([program, *args], cwd=folder, env={**os.environ, **(env or {})},
                          capture_output=True, text=True, timeout=600, check=False)


def succeed(folder: Path, *args: str, **options: Any) -> "subprocess.CompletedProcess[str]":
    done = run(folder, *args, **options)
    assert done.returncode == 0, done.stderr
    return done


def refuse(folder: Path, *args: str, **options: Any) -> str:
    """Returns the one message of a command that must fail."""
    done = run(folder, *args, **options)
    assert done.returncode == 1, done.stdout + done.stderr
    assert done.stderr.startswith("error: ") and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def summary(folder: Path) -> Any:
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def table(path: Path) -> List[Dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def snapshot(folder: Path) -> Dict[str, bytes]:
    """Every file below the folder but experiment.json, which holds the command as typed."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*")
            if path.is_file() and path.name != "experiment.json"}
