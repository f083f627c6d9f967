"""Data that can't be distributed with the project, and that tests skip without."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(path):
    """`path` below ../shared. Skips the test where it is absent."""
    if not (SHARED / path).exists():
        pytest.skip(f"needs ../shared/{path}, which is not part of the project")
    return SHARED / path


def reference_score(protocol, truth, poses):
    """What the independent scorer makes of a Parquet file of poses."""
    truth = shared(f"data/truth/{truth}.parquet")
    command = [sys.executable, shared("tools/score.py"), protocol, truth, poses]
    return json.loads(subprocess.check_output(command))
