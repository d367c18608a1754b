# SPDX-License-Identifier: GPL-2.0-only
"""The built-in coefficients are what the public profiles give."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / "utils/fit-cost-coefficients"
DATA = os.environ.get("LLM_SERVING_DATA")


@pytest.mark.skipif(not DATA, reason="LLM_SERVING_DATA is not set")
def test_the_source_matches_a_new_fit() -> None:
    result = subprocess.run([str(SCRIPT), f"{DATA}/profiles", "--check"], capture_output=True,
                            text=True)
    assert result.returncode == 0, result.stderr
