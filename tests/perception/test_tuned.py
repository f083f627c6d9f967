"""The faster forms of a torch network: each gives the same output, or is given up."""

import shutil

import numpy as np
import pytest
import torch

from scrubtrack_operators.perception.backends.openmmlab import graphs
from scrubtrack_operators.perception.backends.openmmlab.runner import Runner
from scrubtrack_operators.perception.backends.openmmlab.tuned import on_device
from scrubtrack_operators.perception.imaging import Colours
from scrubtrack_operators.perception.network import Network
from scrubtrack_operators.perception.settings import PerceptionSettings

DEVICE = "cuda" if torch.cuda.is_available() else "cpu:0"
BGR = np.random.default_rng(0).integers(0, 256, (4, 3, 8, 8, 3), np.uint8)


def tuned(*layers, **settings):
    runner, notes = (
        Runner(torch.nn.Sequential(*layers or [torch.nn.Conv2d(3, 2, 3)]), DEVICE, 1),
        [],
    )
    network = Network(
        name="It", forward=runner, device=runner.device, size=(8, 8), colours=Colours()
    )
    settings = PerceptionSettings(**{"precision": "full"} | settings)
    return network, on_device(network, settings, DEVICE, notes.append), notes


def assert_same(plain, ours, batches=BGR):
    outputs = [ours(bgr) for bgr in batches]  # all first, so that none may overwrite another
    for bgr, output in zip(batches, outputs, strict=True):
        np.testing.assert_allclose(output.cpu(), plain(bgr), rtol=2e-3, atol=0.2)


def test_batch_norm_is_not_folded_where_that_changes_the_output():
    norm = torch.nn.BatchNorm2d(4)
    torch.nn.init.constant_(norm.weight, -1)
    plain, ours, _ = tuned(torch.nn.Conv2d(3, 4, 1), torch.nn.ReLU(), norm)
    assert_same(plain, ours)


def test_32_bits_are_not_rounded_to_tf32_and_the_callers_flags_are_kept():
    _, ours, _ = tuned()
    flags, cudnn, matmul = [], torch.backends.cudnn, torch.backends.cuda.matmul
    ours.forward.module.register_forward_hook(
        lambda *_: flags.append((cudnn.allow_tf32, matmul.allow_tf32))
    )
    ours(BGR[0])
    assert (flags, cudnn.allow_tf32) == ([(False, False)], True)


class Masked(torch.nn.Module):
    """As Swin's attention, it adds a mask that it makes in 32 bits."""

    def forward(self, maps):
        return (maps + torch.zeros(maps.shape, device=maps.device)) @ maps


def test_a_network_that_cannot_run_in_16_bits_gets_32():
    plain, ours, (note,) = tuned(
        torch.nn.Conv2d(3, 2, 1), torch.nn.Tanh(), Masked(), precision="half"
    )
    assert note.startswith("It can't run in 16 bits")
    assert_same(plain, ours.in_precision(half=True))


def test_each_shape_is_recorded_once_and_then_replayed(monkeypatch):
    recorded, replays = [], []

    def record(function, images):
        """As a CUDA graph, it reads one buffer and writes one buffer."""
        recorded.append(len(images))
        output = function(images)
        return lambda: replays.append(len(images)) or output.copy_(function(images))

    monkeypatch.setattr(graphs, "recorder_for", lambda device: record)
    plain, ours, notes = tuned()
    assert_same(plain, ours, [*BGR, *BGR[:, :2]])
    # Of four batches, the first is run, the second is recorded and checked, and two are replayed.
    assert (recorded, replays, notes) == ([4, 2], [4, 4, 4, 2, 2, 2], [])


def deaf(function, images):
    output = function(images)
    return lambda: output


def failing(function, images):
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(("record", "cause"), [(deaf, "another output"), (failing, "capturing")])
def test_graphs_that_differ_or_fail_are_given_up(monkeypatch, record, cause):
    monkeypatch.setattr(graphs, "recorder_for", lambda device: record)
    plain, ours, notes = tuned()
    assert_same(plain, ours)
    (note,) = notes
    assert note.startswith("It runs without CUDA graphs")
    assert cause in note


def test_without_a_compiler_compiling_is_tried_once(monkeypatch):
    def no_compiler(images):
        raise OSError("Failed to find C compiler")

    monkeypatch.setattr(torch, "compile", lambda module, dynamic: no_compiler)
    plain, ours, notes = tuned(compile=True)
    assert_same(plain, ours)
    (note,) = notes
    assert "without `compile`" in note
    assert "compiler" in note


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_a_compiled_network_gives_the_same():
    plain, ours, notes = tuned(torch.nn.Conv2d(3, 2, 3), torch.nn.ReLU(), compile=True)
    assert_same(plain, ours)
    assert notes == []
