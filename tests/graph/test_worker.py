from itertools import count

import pytest

from scrubtrack.stages.progress import Progress, RateMeter
from scrubtrack.stages.task import OutOfSequenceError, Worker, WorkerContext


@pytest.fixture(autouse=True)
def a_second_passes_at_each_look(monkeypatch):
    monkeypatch.setattr("time.monotonic", count().__next__)


class Counting:
    def __init__(self, fails_at=None):
        self.fails_at = fails_at

    def steps(self, bench):
        for frame in (1, 2, 3):
            if frame == self.fails_at:
                raise OSError
            yield frame


def test_a_worker_steps_through_a_task():
    worker = Worker(WorkerContext("cpu", 1))

    reports = [worker.begin(Counting()), *map(worker.advance, (1, 2, 3))]

    assert [each.frames_done for each in reports] == [1, 2, 3, 3]
    assert [each.finished for each in reports] == [False, False, False, True]


@pytest.mark.parametrize("call", [0, 2])
def test_a_repeated_or_skipped_call_is_refused(call):
    worker = Worker(WorkerContext("cpu", 1))
    worker.begin(Counting())

    with pytest.raises(OutOfSequenceError):
        worker.advance(call)


@pytest.mark.parametrize("call", [1, 2])
def test_after_a_fault_a_task_cannot_pass_for_finished(call):
    worker = Worker(WorkerContext("cpu", 1))
    worker.begin(Counting(fails_at=2))
    with pytest.raises(OSError):  # noqa: PT011
        worker.advance(1)

    with pytest.raises(OutOfSequenceError):
        worker.advance(call)


def test_networks_load_once_until_others_are_wanted():
    bench, loads = WorkerContext("cpu", 1), count()

    assert [bench.hold(key, loads.__next__) for key in "aaba"] == [0, 0, 1, 2]


def test_speed_leaves_out_the_wait_for_the_first_frame_and_after_the_last():
    speedometer = RateMeter()

    speeds = [speedometer.read(done, done == 20) for done in (0, 0, 0, 10, 20, 20)]

    assert speeds == [None, None, None, 10, 10, 10]
    assert Progress(20, 100, 10, 0, 1).left_s == 8
