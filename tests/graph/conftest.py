import shutil
from dataclasses import dataclass, field

import pytest

from scrubtrack.work.task import Bench
from scrubtrack_operators.model.errors import UserError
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
    """Run the real tasks in this process, for the many tests that are about OUT and not Ray."""
    done, bench = Work(), Bench("cpu", 1)

    def execute(jobs, *, on_end, **_):
        for job in jobs:
            try:
                for task in job.cameras:
                    list(task.steps(bench))
                    done.cameras.append(job.name)
                list(job.fusion.steps(bench))
                done.fused.append(job.name)
            except UserError as error:
                on_end(job, str(error))
            else:
                on_end(job, None)

    monkeypatch.setattr("scrubtrack.api.run._execute", execute)
    monkeypatch.setattr("scrubtrack.api.run.Connection.uses_gpus", lambda *_: False)
    return done
