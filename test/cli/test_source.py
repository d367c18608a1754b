"""Checks on the source as a whole, which no compiler makes."""

import collections
import os
import re
import runpy
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LLM_SERVING_BUILD", ROOT / "build"))

# A folder may include itself and lower layers. Those that share a layer do not know each other.
LAYERS = [["model/common"], ["model/io"], ["model/workload", "model/engine", "model/transport"],
          ["model/apps"], ["model/stats"], ["helper"], ["the runner's interface"],
          ["helper/experiment/cli"], ["helper/experiment/store"], ["helper/experiment/run"],
          ["helper/experiment/calibration"], ["the runner's front"]]
RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}


def list_sources(*folders):
    return [path for folder in folders for path in sorted((ROOT / folder).rglob("*"))
            if path.suffix in (".h", ".cc", ".inc")]


def find_folder(path):
    name = path.relative_to(ROOT).as_posix()
    if re.fullmatch(r"helper/llm-(experiment|calibration)-helper\.(h|cc)", name):
        return "the runner's interface" if path.suffix == ".h" else "the runner's front"
    if path.parent == ROOT / "helper":
        return "helper"
    folders = [folder for folder in RANKS if folder != "helper" and name.startswith(folder + "/")]
    assert folders, f"{name} is in no layer"
    return folders[0]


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


def test_includes_run_one_way():
    sources = list_sources("model", "helper")
    installed = {f"ns3/{path.name}": path for path in sources}
    crossings, faults = set(), []
    for path in sources:
        for name in re.findall(r'^\s*#\s*include [<"](.*llm-.*?)[>"]', path.read_text(), re.M):
            target = installed.get(name) or (path.parent / name).resolve()
            assert target.is_file(), f"{path.name} includes {name}, which is not there"
            own, other = find_folder(path), find_folder(target)
            crossings.add((own, other))
            if own != other and RANKS[own] <= RANKS[other]:
                faults.append(f"{path.relative_to(ROOT)} includes {target.relative_to(ROOT)}")
    assert ("model/apps", "model/engine") in crossings
    assert not faults, "\n".join(faults)


def test_the_model_names_no_flag():
    """A script has attributes and no flags. The runner translates the names in a message."""
    # Comments and characters are matched too, so that a quote in one opens no string.
    token = re.compile(r"""//[^\n]*|/\*.*?\*/|(?<!\w)'(?:\\.|[^'])'"""
                       r"""|(R"(\w*)\(.*?\)\2"|"(?:\\.|[^"\\])*")""", re.S)
    named = [f"{path.name}: {text}" for path in list_sources("model")
             for text, _ in token.findall(path.read_text()) if re.search(r"--[A-Za-z]", text)]
    # Released results hold this reason for a request that was never started.
    stranded = "WaitForFull (--waitForFull) starts no other"
    faults = [text for text in named if stranded not in text]
    assert not faults, "\n".join(faults)
    assert len(named) == 1
