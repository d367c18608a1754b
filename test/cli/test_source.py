"""Checks on the source as a whole, which no compiler makes."""

import collections
import os
import re
import runpy
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LLM_SERVING_BUILD", ROOT / "build"))


def test_every_example_is_listed_for_test_py():
    listed = runpy.run_path(str(ROOT / "test/examples-to-run.py"))["cpp_examples"]
    names = {command.split()[0] for command, _, _ in listed}
    assert names == {path.stem for path in ROOT.glob("examples/llm-*.cc")}


def test_reference_matches_the_type_ids():
    printed = subprocess.check_output([BUILD / "llm-reference"], text=True)
    assert (ROOT / "doc/reference.rst").read_text() == printed, "run utils/build-docs"


def test_no_two_classes_share_a_name():
    """The linker would silently give one of them the other's functions."""
    files = collections.defaultdict(list)
    for path in [*ROOT.glob("model/**/*.[hc]*"), *ROOT.glob("helper/**/*.[hc]*")]:
        text = re.sub(r"^namespace\n\{.*?^\} // namespace$", "", path.read_text(),
                      flags=re.M | re.S)
        for name in re.findall(r"^(?:class|struct) (\w+)(?: final)?(?: :.*)?$", text, re.M):
            files[name].append(path.name)
    assert "LlmEngine" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
