import shutil
from dataclasses import dataclass, field

import pytest

from scrubtrack.api.run import _EXECUTORS
from scrubtrack.executors.local.executor import LocalExecutor
from tests.graph.recordings import film
from tests.perception.tiny_networks import write_detector, write_pose


@pytest.fixture(scope="session")
def networks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    detector = write_detector(folder / "detector.onnx", size=160)
    return {"detector": detector, "pose": write_pose(folder / "pose.onnx")}


@pytest.fixture(scope="session")
def master_film(tmp_path_factory):
    return film(tmp_path_factory.mktemp("film") / "case-1", frames=16)


@pytest.fixture
def archive(tmp_path, master_film):
    """One room with one short video recording, lab1/case-1."""
    room = tmp_path / "archive" / "lab1"
    shutil.copytree(master_film, room / "case-1")
    (room / "case-1" / "calibration.toml").rename(room / "calibration.toml")
    return room.parent


@dataclass
class Work:
    """The recordings whose cameras ran, once for each camera, and those that were fused."""

    cameras: list = field(default_factory=list)
    fused: list = field(default_factory=list)

    def take(self):
        done, self.cameras, self.fused = (self.cameras, self.fused), [], []
        return done


@pytest.fixture
def work(monkeypatch):
    """Make every run use the local executor, for the many tests that are about OUT and not Ray."""
    done = Work()

    class Counting(LocalExecutor):
        def uses_gpus(self, device):
            return False

        def execute(self, jobs, settings, *, on_end, **how):
            def count(job, reason):
                whole = [task for task in job.cameras if task.parts.chain()[-1:]]
                done.cameras += [job.name for task in whole if task.parts.chain()[-1].last]
                done.fused += [] if reason else [job.name]
                on_end(job, reason)

            super().execute(jobs, settings, on_end=count, **how)

    monkeypatch.setitem(_EXECUTORS, "ray", Counting)
    return done
