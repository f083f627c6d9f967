"""The parts of an OUT's recordings that networks are adapted on and judged on."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scrubtrack.results.first_labels import has_moved
from scrubtrack.results.result import Result
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import POSES
from scrubtrack_operators.analysis.coverage import tick
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.arrays import OMITTED, Floats, Ints
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.pictures import Picture
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.room.settings import RoomLimits
from scrubtrack_operators.training.adaptation.fused import FusedViews
from scrubtrack_operators.training.adaptation.pseudo_labels import LEAST_VIEWS

# Each round runs the networks again, so its cost must not grow with the archive.
_MOST_RECORDINGS = 24
_PIECES, _PIECE_FRAMES, _RATE_HZ = 6, 50, 5.0
_FEWEST_FRAMES = 5
_HELD_OUT_SHARE = 0.3
# Of a lone recording, this much lies unused between what teaches and what judges.
_GAP_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Some frames of a result.

    Attributes:
        rows: (F,) increasing positions in the result's `coverage`.
    """

    folder: ResultFolder
    rows: Ints

    def __reduce__(self) -> tuple[type["Excerpt"], tuple[ResultFolder, Ints]]:
        """A worker reads the result for itself."""
        return Excerpt, (self.folder, self.rows)

    @cached_property
    def result(self) -> Result:
        return Result(self.folder)

    @property
    def key(self) -> str:
        """Tells it from other excerpts without its recording's name, which may be a patient's."""
        return fingerprint(self.result.name, self.rows.tolist())

    @property
    def time_s(self) -> Floats:
        return self.result.coverage.time_s[self.rows]

    @property
    def perception(self) -> PerceptionSettings:
        return PerceptionSettings(**self.result.manifest.settings.get("perception", {}))

    def pictures(
        self, views: Iterable[tuple[int, int]]
    ) -> Iterator[tuple[int, int, Picture, Framing]]:
        """Each frame index and camera of `views` that has a picture, with that picture."""
        reader, numbers = self.result.pictures(), self.result.camera_frame[self.rows]
        for frame_index, camera in views:
            if read := reader.read(camera, int(numbers[frame_index, camera])):
                yield frame_index, camera, *read

    def stored_detections(self) -> Detections:
        """What the run's own networks found."""
        nobody = Detections.empty(len(self.result.detected_skeleton))
        frames = self.result.coverage.frame[self.rows]
        return Detections.concatenate([nobody, *self.result.detections(frames)])

    def fuse(self, found: Detections) -> FusedViews:
        """With the result's own cameras, floor and masks, whichever networks `found` is from."""
        result, settings = self.result, self.result.manifest.settings
        frames, found = result.coverage[self.rows], replace(found, depth_m=OMITTED)
        found = found[np.lexsort((found.camera, found.frame))]
        views = Views(frames.frame, frames.time_s, frames.has_picture, found)
        views = Masks(RoomLimits(**settings.get("room", {})), result.rig.names).apply(views)
        scene = Scene(result.rig, result.floor, result.detected_skeleton)
        return FusedViews.fuse(scene, views, FusionSettings(**settings.get("fusion", {})))


def choose_excerpts(
    folders: Mapping[str, ResultFolder], labelled: Collection[str], note: Callable[[str], None]
) -> tuple[list[Excerpt], list[Excerpt]]:
    """Those that teach, and those that are held out. The `labelled` are the last to be held out."""
    results: list[Result] = []
    # By a hash of the name, so that all rooms and years have the same chance.
    for name in sorted(folders, key=lambda name: hashlib.sha256(name.encode()).digest()):
        try:
            results.append(_fit_to_teach(folders[name]))
        except UserError as error:
            note(f"{name} is left out. {error}")
        if len(results) == _MOST_RECORDINGS:
            break
    if not results:
        raise UserError(
            "No recording can teach. That takes a good 3D result from the video of at least "
            f"{LEAST_VIEWS} cameras. Mend what is said of each above, or label pictures for "
            "`scrubtrack train`."
        )
    [(skeleton, _)] = Counter(each.detected_skeleton for each in results).most_common(1)
    for each in (each for each in results if each.detected_skeleton != skeleton):
        note(f"{each.name} is left out. Its joints are not those of the others.")
    results = [each for each in results if each.detected_skeleton == skeleton]
    if len(results) == 1:
        note(
            f"Only {results[0].name} can be used, so its end is held out. That can't show how the "
            "models do on other days and staff."
        )
        start = _excerpt(results[0], 0, 1 - _HELD_OUT_SHARE - _GAP_SHARE)
        return [start], [_excerpt(results[0], 1 - _HELD_OUT_SHARE, 1)]
    excerpts = [_excerpt(each, 0, 1) for each in sorted(results, key=lambda r: r.name in labelled)]
    held_out = round(_HELD_OUT_SHARE * len(excerpts))
    return excerpts[held_out:], excerpts[:held_out]


def _fit_to_teach(folder: ResultFolder) -> Result:
    result = Result.open(folder)
    result.pictures()
    if result.quality.reasons:
        raise UserError(f"It is doubtful: {result.quality.text}")
    if any(map(has_moved, result.manifest.survey.findings)):
        raise UserError("One of its cameras did not stand as its calibration says.")
    if len(_usable_rows(result)) < _FEWEST_FRAMES:
        raise UserError(f"It has next to no frames with people and {LEAST_VIEWS} cameras.")
    return result


def _usable_rows(result: Result) -> Ints:
    frames, occupied = result.coverage, result.table(POSES, columns=["frame"])[0]
    enough = frames.has_picture.sum(axis=1) >= LEAST_VIEWS
    return np.flatnonzero(enough & np.isin(frames.frame, occupied))


def _excerpt(result: Result, start_share: float, end_share: float) -> Excerpt:
    """All usable frames between these shares of them, or evenly spread pieces if they are many."""
    rows, most = _usable_rows(result), _PIECES * _PIECE_FRAMES
    rows = rows[int(start_share * len(rows)) : int(end_share * len(rows))]
    if len(rows) > most:
        ticks = tick(result.coverage.time_s[rows], _RATE_HZ)
        rows = rows[np.unique(ticks, return_index=True)[1]]
    if len(rows) > most:
        starts = (np.arange(_PIECES) + 0.5) * len(rows) / _PIECES - _PIECE_FRAMES / 2
        rows = rows[np.add.outer(starts.astype(int), np.arange(_PIECE_FRAMES)).ravel()]
    return Excerpt(result.folder, rows)
