"""`demo`: two rendered rooms through the whole graph, scored, reported and compared."""

from dataclasses import dataclass, replace
from typing import Any

import tomli_w

from scrubtrack.api.evaluate import evaluate
from scrubtrack.api.report import report
from scrubtrack.api.run import RunResult, run
from scrubtrack.api.simulate import simulate
from scrubtrack.api.study import StudyResult, study
from scrubtrack.archive.settings import SETTINGS_FILE
from scrubtrack.stages.progress import Observer
from scrubtrack.store.layout import TRUTH_3D
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.perception.catalogue import DEMO_MODELS
from scrubtrack_operators.simulation.hospital import Hospital
from scrubtrack_operators.simulation.room import Room

# The demo's models were trained on the seeds from 1000 up.
ROOMS: dict[str, Any] = {
    "form": "video",
    "rooms": 2,
    "seed": 1,
    "cameras": 5,
    "staff": 6,
    "duration_s": 12,
    "fps": 5,
    "skeleton": "coco17",
    "width_px": 640,
}
LEAST_MOTA, LEAST_IDF1, MOST_ERROR_MM = 0.95, 0.9, 40


@dataclass(frozen=True)
class RoomScore:
    """A result against its truth. `error_mm` is `evaluate`'s MPJPE; None if nobody was found."""

    recording: str
    mota: float
    idf1: float
    error_mm: float | None

    @classmethod
    def of(cls, recording: str, archive: StoragePath, results: StoragePath) -> "RoomScore":
        truth = archive / recording / TRUTH_3D
        poses = evaluate(results, truth, recording=recording, complete=True).poses
        assert poses is not None
        assert poses.tracking is not None
        return cls(recording, poses.tracking.mota, poses.tracking.idf1, poses.mpjpe_mm)

    @property
    def ok(self) -> bool:
        exact = self.error_mm is not None and self.error_mm <= MOST_ERROR_MM
        return exact and self.mota >= LEAST_MOTA and self.idf1 >= LEAST_IDF1


@dataclass(frozen=True)
class DemoResult:
    """`scores` has the rooms whose run finished, and `report` is the page that lists them.

    `study` compares the rooms, if they score as they should.
    """

    archive: StoragePath
    run: RunResult
    scores: tuple[RoomScore, ...]
    report: StoragePath | None
    study: StudyResult | None = None

    @property
    def ok(self) -> bool:
        """Whether every room scores as it does where scrubtrack works."""
        return self.run.ok and all(score.ok for score in self.scores)


def demo(
    out: Address = "scrubtrack-demo",
    *,
    address: str | None = None,
    observer: Observer | None = None,
) -> DemoResult:
    """Render videos into `out`/archive, track them into `out`/results, then score and report.

    It ends with a study of the rooms, in `out`/study.

    Args:
        address: a Ray cluster's head. All of its nodes must see `out`.
    """
    observer, root = observer or Observer(), StoragePath.parse(out)
    archive, results = root / "archive", root / "results"
    observer.note(f"Rendering {ROOMS['rooms']} simulated cath labs into {archive}.")
    rooms = simulate(archive, observer=observer, **ROOMS)
    for name, plan in Hospital(**ROOMS).room_settings().items():
        if not (file := archive / name / SETTINGS_FILE).exists():
            file.write(_room_settings(Room(plan.length_m, plan.width_m)).encode())
    result = run(
        archive,
        results,
        detector=DEMO_MODELS["detector"],
        pose=DEMO_MODELS["pose"],
        only=rooms,
        address=address,
        observer=observer,
    )
    done = [each.recording for each in result.recordings if each.state == "done"]
    scores = tuple(RoomScore.of(name, archive, results) for name in done)
    ended = DemoResult(archive, result, scores, report(results).index if done else None)
    if not ended.ok:
        return ended
    # Their scores against the truth say more than the verdict on their quality can.
    return replace(ended, study=study(results, root / "study", by="room", include_doubtful=True))


def _room_settings(room: Room) -> str:
    """The zones, the door, the point and the role that a user would give this room."""
    x, y, door_y = room.corner.real, room.corner.imag, round(room.door.imag, 2)
    settings = {
        "zones": {
            "table": [[-2.1, -1.1], [2.1, -1.1], [2.1, 1.1], [-2.1, 1.1]],
            "supplies": [[2.3, 0.4], [x, 0.4], [x, y], [2.3, y]],
        },
        "doors": {"corridor": {"posts": [[-x, round(door_y + dy, 2)] for dy in (-0.6, 0.6)]}},
        "points": {"chest": [0.4, 0.0, 1.0]},
        "roles": {"operator": ["table"]},
    }
    return tomli_w.dumps(settings)
