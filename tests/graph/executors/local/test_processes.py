"""Several camera processes, as on a GPU, but with the CPU for their device."""

import os

import pytest

import scrubtrack
from scrubtrack.archive.settings import ClusterSettings
from scrubtrack.executors.local import executor
from scrubtrack.executors.local.executor import LocalExecutor
from scrubtrack.executors.local.processes import Share, side_by_side
from scrubtrack.executors.sharing import workers_per_gpu
from scrubtrack.planning.planner import Job
from scrubtrack_operators.perception import devices
from scrubtrack_operators.perception.catalogue import ModelFiles
from tests.graph.recordings import tables

GB = 2**30


def test_processes_give_the_tables_of_one(archive, networks, tmp_path, monkeypatch):
    scrubtrack.run(archive, tmp_path / "one", executor="local", **networks)
    monkeypatch.setattr(ModelFiles, "uses_gpu", True)
    monkeypatch.setattr(LocalExecutor, "uses_gpus", lambda *_: True)
    monkeypatch.setattr(LocalExecutor, "gpu_shares", lambda *_: [Share("cpu", 2)] * 2)

    assert scrubtrack.run(archive, tmp_path / "two", executor="local", **networks).ok
    assert tables(tmp_path / "two/lab1/case-1") == tables(tmp_path / "one/lab1/case-1")


class Fatal:
    """A task that ends the process that receives it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_process_that_dies_fails_its_recording_alone():
    jobs = [Job(name, None, (Fatal(), Fatal())) for name in ("first", "second")]
    steps = list(side_by_side(jobs, [Share("cpu", 1)]))
    assert [job.name for job, step in steps if "died" in step.reason] == ["first", "second"]


@pytest.mark.parametrize(
    ("cores", "host_gb", "gpu_gb", "weights_gb", "workers"),
    [(16, 128, 80, 0.1, 8), (8, 24, 80, 0.1, 4), (16, 16, 80, 0.1, 4), (32, 128, 16, 0.1, 3),
     (16, 128, 24, 2.5, 2), (16, 64, 6, 0.1, 1), (2, 8, 16, 0.1, 2), (64, 512, 0, 0.1, 2)],
)  # fmt: skip
def test_a_gpu_gets_the_workers_that_its_node_can_feed_and_hold(
    cores, host_gb, gpu_gb, weights_gb, workers
):
    assert workers_per_gpu(cores, host_gb * GB, gpu_gb * GB, weights_gb * GB) == workers


def test_few_videos_are_spread_over_the_gpus(monkeypatch):
    monkeypatch.setattr(devices, "visible_gpus", lambda: {"2": 80 * GB, "5": 80 * GB})
    monkeypatch.setattr(executor, "allowed_cores", lambda: 20)
    monkeypatch.setattr(executor, "weight_bytes", lambda jobs: 0)
    jobs = [Job("case", None, (None,) * 5)]
    shares = LocalExecutor().gpu_shares(jobs, ClusterSettings(actors_per_gpu=4))
    assert shares == [Share("cuda", 4, gpu) for gpu in "25252"]
