"""Heavy imports wait until they are needed. The layers themselves are in pyproject.toml."""

import subprocess
import sys

import scrubtrack


def loaded_by(module):
    program = f"import sys, {module}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_a_mixture_of_parts_needs_no_network():
    assert not loaded_by("scrubtrack.api.train_parts") & {"ray", "torch", "onnxruntime"}
    assert "numba" not in loaded_by("scrubtrack_operators.perception.pictorial.model")


def test_help_and_planning_load_nothing_heavy():
    heavy = {"ray", "torch", "numba", "onnxruntime", "mmengine"}
    assert not loaded_by("scrubtrack.cli.main") & (heavy | {"numpy", "pyarrow"})
    assert not loaded_by("scrubtrack.api.run") & heavy


def test_every_public_name_resolves():
    assert all(getattr(scrubtrack, name) for name in scrubtrack.__all__)
