"""`demo`: two rendered rooms through the whole graph, scored against their truth."""

from dataclasses import dataclass
from typing import Any

from scrubtrack.api.evaluate import evaluate
from scrubtrack.api.run import RunResult, run
from scrubtrack.api.simulate import TRUTH_3D, simulate
from scrubtrack.progress import Observer
from scrubtrack.storage import Address, Place
from scrubtrack_operators.perception.catalogue import DEMO_MODELS

# The demo's models were trained on the seeds from 1000 up.
ROOMS: dict[str, Any] = {
    "rooms": 2,
    "seed": 1,
    "cameras": 5,
    "staff": 6,
    "duration_s": 12,
    "fps": 5,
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
    def of(cls, recording: str, archive: Place, results: Place) -> "RoomScore":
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
    """`scores` has the rooms whose run finished."""

    archive: Place
    run: RunResult
    scores: tuple[RoomScore, ...]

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
    """Render videos into `out`/archive, track them into `out`/results, and score the tracks.

    Args:
        address: a Ray cluster's head. All of its nodes must see `out`.
    """
    observer, root = observer or Observer(), Place.parse(out)
    archive, results = root / "archive", root / "results"
    observer.note(f"Rendering {ROOMS['rooms']} simulated cath labs into {archive}.")
    rooms = simulate(archive, observer=observer, **ROOMS)
    result = run(
        archive,
        results,
        detector=DEMO_MODELS["detector"],
        pose=DEMO_MODELS["pose"],
        only=rooms,
        address=address,
        observer=observer,
    )
    done = (each.recording for each in result.recordings if each.state == "done")
    return DemoResult(archive, result, tuple(RoomScore.of(name, archive, results) for name in done))
