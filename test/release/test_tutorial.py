"""The tutorial's commands work, in order, and print what it shows."""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LLM_SERVING_BUILD", ROOT / "build")).resolve()
READERS_SCRIPT = ROOT / "examples/my-scheduler.cc"


def read_steps():
    """Yields each command of the console blocks with the lines of output shown under it."""
    text = (ROOT / "doc/tutorial.rst").read_text()
    for block in re.findall(r"^\.\. code-block:: console\n((?:\n| .*\n)+)", text, re.M):
        for step in re.split(r"^\$ ", textwrap.dedent(block), flags=re.M)[1:]:
            command, *shown = step.replace("\\\n", "").splitlines()
            yield command, [line for line in shown if line.strip() not in ("", "...")]


@pytest.fixture
def checkout(tmp_path):
    """A stand-in for the checkout, so that the results of the commands stay out of the real one."""
    if READERS_SCRIPT.exists():
        pytest.fail(f"the tutorial would overwrite {READERS_SCRIPT}; please move it away")
    for name, target in (("utils", ROOT / "utils"), ("examples", ROOT / "examples"),
                         ("build", BUILD)):
        (tmp_path / name).symlink_to(target)
    yield tmp_path
    READERS_SCRIPT.unlink(missing_ok=True)


def test_tutorial(checkout):
    steps = list(read_steps())
    assert len(steps) > 5
    for command, shown in steps:
        done = subprocess.run(["bash", "-euo", "pipefail", "-c", command], cwd=checkout, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == 0, f"{command}\n{done.stdout}"
        printed = [line.split() for line in done.stdout.splitlines()]
        for line in shown:
            assert line.split() in printed, f"{command}\nno longer prints\n{line}\n{done.stdout}"
