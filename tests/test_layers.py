"""Imports run one way, and the heavy ones wait until they are needed."""

import ast
import subprocess
import sys
from pathlib import Path

import scrubtrack

ROOT = Path(__file__).resolve().parents[1]


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield path, node.module


def loaded_by(module):
    program = f"import sys, {module}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_operators_know_nothing_of_ray_or_the_graph():
    assert not {name.partition(".")[0] for _, name in imports("operators")} & {"ray", "scrubtrack"}


def test_the_model_is_at_the_bottom():
    ours = {name for _, name in imports("operators/scrubtrack_operators/model") if "scrub" in name}
    assert {name.split(".")[1] for name in ours} == {"model"}


def test_a_mixture_of_parts_needs_no_network():
    assert not loaded_by("scrubtrack.api.train_parts") & {"ray", "torch", "onnxruntime"}
    assert "numba" not in loaded_by("scrubtrack_operators.parts.model")


def test_only_the_cluster_package_imports_ray():
    users = {path.parent.name for path, name in imports("graph") if name.partition(".")[0] == "ray"}
    assert users == {"cluster"}


def test_help_and_planning_load_nothing_heavy():
    heavy = {"ray", "torch", "numba", "onnxruntime", "mmengine"}
    assert not loaded_by("scrubtrack.cli.main") & (heavy | {"numpy", "pyarrow"})
    assert not loaded_by("scrubtrack.api.run") & heavy


def test_every_public_name_resolves():
    assert all(getattr(scrubtrack, name) for name in scrubtrack.__all__)
