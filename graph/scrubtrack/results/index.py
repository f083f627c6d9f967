"""`recordings.parquet`: a row for each recording, derived from the recordings' own folders."""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal, get_args

import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack.results.analysis import Analysis
from scrubtrack.results.result import Result
from scrubtrack.store.folder import ResultFolder, RunState
from scrubtrack.store.layout import FORMAT_VERSION, RECORDINGS, REPORT, require_known_version
from scrubtrack.store.out import Store
from scrubtrack.store.parquet import VERSION_KEY
from scrubtrack.store.paths import READERS
from scrubtrack_operators.analysis.quality import QualityName
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE

State = Literal["failed", "unfinished", "2d", "partial", "done"]

SCHEMA = pa.schema(
    [
        ("recording", pa.string()),
        ("state", pa.string()),
        ("progress", pa.float64()),
        ("duration_s", pa.float64()),
        ("frames", pa.int64()),
        ("people", pa.int64()),
        ("cameras", pa.int64()),
        ("coverage", pa.float64()),
        ("worst_camera", pa.string()),
        ("worst_error_px", pa.float64()),
        ("worst_error_m", pa.float64()),
        ("reason", pa.string()),
        ("quality", pa.string()),
        ("quality_reasons", pa.string()),
        ("matched_share", pa.float64()),
        ("started_at", pa.timestamp("us")),
    ],
    metadata={VERSION_KEY: str(FORMAT_VERSION)},
)


@dataclass(frozen=True)
class RecordingStatus:
    """Where a recording stands.

    `state` and `progress` are of the latest run. The measures are of the result in the folder,
    which may be an earlier run's, and are None where there is none.

    Attributes:
        state: "partial" is a finished run over part of the time, and "2d" one of `only_2d`.
        progress: the share of the pictures that have been through the networks.
        coverage: the share of all cameras' frames that had a picture.
        worst_camera: the one that agrees least with the others, by `worst_error_m`.
        quality: None unless the latest run finished.
        matched_share: of the confident detections, those that went into a pose.
        started_at: what the room's clock showed at time 0.
    """

    recording: str
    state: State
    progress: float
    duration_s: float | None = None
    frames: int | None = None
    people: int | None = None
    cameras: int | None = None
    coverage: float | None = None
    worst_camera: str | None = None
    worst_error_px: float | None = None
    worst_error_m: float | None = None
    reason: str | None = None
    quality: QualityName | None = None
    quality_reasons: str | None = None
    matched_share: float | None = None
    started_at: datetime | None = None

    @property
    def rank(self) -> tuple[int, bool, int, float]:
        """Sorts the worst first: by state, by quality, then by the worst camera."""
        has_result = self.quality is not None
        return (
            get_args(State).index("done" if has_result else self.state),
            self.quality == "good",
            get_args(State).index(self.state),
            -(self.worst_error_m or 0),
        )


def read_statuses(store: Store) -> list[RecordingStatus]:
    """Every recording in OUT, by name."""
    run_states = store.run_states()
    with ThreadPoolExecutor(READERS) as pool:
        return list(
            pool.map(_status, run_states, map(store.folder, run_states), run_states.values())
        )


def require_own_index(store: Store) -> None:
    file = store.root / RECORDINGS
    if not file.exists():
        return
    try:
        with file.open() as data:
            version = int((pq.read_schema(data).metadata or {})[VERSION_KEY])
    except (KeyError, pa.ArrowInvalid):
        raise UserError(
            f"scrubtrack did not write {file}, and a run would overwrite it. Move it away, or "
            "choose another --out."
        ) from None
    require_known_version(version, file)


def write_index(store: Store) -> list[RecordingStatus]:
    """Bring the table up to date, and again if another job moved on while it was written."""
    require_own_index(store)
    rows, file = read_statuses(store), store.root / RECORDINGS
    for _ in range(3):
        data = io.BytesIO()
        pq.write_table(pa.Table.from_pylist([asdict(row) for row in rows], SCHEMA), data)
        if file.exists() and file.read() == data.getvalue():
            break
        store.derived.withdraw([REPORT])  # it lists the same rows
        file.write(data.getvalue())
        written, rows = rows, read_statuses(store)
        if [row.state for row in rows] == [row.state for row in written]:
            break
    return rows


def _status(name: str, folder: ResultFolder, run_state: RunState) -> RecordingStatus:
    try:
        if manifest := folder.manifest():
            folder.require_own(manifest)
    except UserError as error:
        return RecordingStatus(name, "failed", 0, reason=str(error))
    state: State = "failed" if run_state.reason else "unfinished"
    if (
        manifest
        and run_state.asked_for(manifest)
        and manifest.files.keys() <= set(folder.location.listing().files)
    ):
        state = "2d" if manifest.is_2d else "done" if manifest.window == WHOLE else "partial"
    progress = 1.0 if state in ("done", "partial", "2d") else _progress(folder, run_state)
    if manifest is None:
        return RecordingStatus(name, state, progress, reason=run_state.reason)
    summary, quality = manifest.summary, manifest.quality if state in ("done", "partial") else None
    measured = [camera for camera in summary.cameras if camera.error_m is not None]
    worst = max(measured, key=lambda camera: camera.error_m or 0, default=None)
    return RecordingStatus(
        name,
        state,
        progress,
        summary.duration_s,
        summary.frames,
        None if manifest.is_2d else _people(Result(folder)),
        sum(camera.coverage > 0 for camera in summary.cameras),
        sum(camera.coverage for camera in summary.cameras) / len(summary.cameras),
        worst.camera if worst else None,
        worst.error_px if worst else None,
        worst.error_m if worst else None,
        run_state.reason,
        quality.name if quality else None,
        quality.text if quality else None,
        summary.matched_share,
        manifest.started_at and manifest.started_at.replace(tzinfo=None),
    )


def _people(result: Result) -> int:
    """As corrected, once that is known."""
    with suppress(UserError, OSError):
        if analysis := Analysis.stored(result):
            return analysis.people
    return result.manifest.summary.people


def _progress(folder: ResultFolder, run_state: RunState) -> float:
    chains = [folder.parts(camera.key).chain() for camera in run_state.cameras]
    expected = sum(camera.frames for camera in run_state.cameras)
    return min(1.0, sum(chain[-1].stop for chain in chains if chain) / max(expected, 1))
