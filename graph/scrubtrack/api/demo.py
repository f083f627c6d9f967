"""`demo`: a simulated room through the whole graph, scored against its truth."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from scrubtrack.api.evaluate import Evaluation, evaluate
from scrubtrack.api.run import RunResult, run
from scrubtrack.progress import Observer
from scrubtrack.storage import Address, Place
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings

_RECORDING = "cathlab"


@dataclass(frozen=True)
class DemoResult:
    """`scores` is None if the run failed."""

    archive: Place
    run: RunResult
    scores: Evaluation | None


def demo(
    out: Address = "scrubtrack-demo",
    *,
    address: str | None = None,
    observer: Observer | None = None,
) -> DemoResult:
    """Simulate a cath lab as keypoints into `out`/archive, and track it into `out`/results."""
    root = Place.parse(out)
    archive, results = root / "archive", root / "results"
    with TemporaryDirectory() as scratch:
        simulate(RoomSettings()).write(Path(scratch))
        for file in Path(scratch).iterdir():
            _keep(file.read_bytes(), archive / _RECORDING / file.name)
    result = run(archive, results, address=address, observer=observer)
    truth = [str(archive / _RECORDING / f"truth{kind}.parquet") for kind in ("3d", "_matches")]
    return DemoResult(
        archive, result, evaluate(results, truth, complete=True) if result.ok else None
    )


def _keep(data: bytes, file: Place) -> None:
    if not file.exists():
        file.write(data)
    elif file.read() != data:
        raise UserError(f"{file} is not this demo's. Move it away, or choose another --out.")
