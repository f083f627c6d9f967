"""Score one recording's result against truth, or against its own detections."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

import numpy as np

from scrubtrack.api.observers import ObserverScores, score_observers
from scrubtrack.results.finding import find_result
from scrubtrack.results.result import Result
from scrubtrack.results.study.named_files import opened
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import FRAMES, MATCHES
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.evaluation.completeness import reason_to_be_partial, repeated_person
from scrubtrack_operators.evaluation.files import LabelFile, TruthKind
from scrubtrack_operators.evaluation.keypoints import KeypointScores, score_keypoints
from scrubtrack_operators.evaluation.labels import Labels, Matches
from scrubtrack_operators.evaluation.matching import MatchingScores, identify, score_matching
from scrubtrack_operators.evaluation.observers.sheet import ObserverSheet, is_observer_sheet
from scrubtrack_operators.evaluation.poses import PoseScores, score_poses
from scrubtrack_operators.evaluation.projection import (
    ProjectionScores,
    score_against_detections,
    score_against_labels,
)
from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.skeleton import Skeleton

Location = str | PathLike[str] | StoragePath

# Errors against the detections are taken at this many evenly spaced frames at most.
SAMPLE_FRAMES = 2000
_MOST_WITHIN_S = 120


@dataclass(frozen=True)
class Evaluation:
    """The scores of the result in `folder`.

    Attributes:
        poses: None without 3D truth.
        projection: against 2D labels where there are some, else against the detections; None
            where the only truth is observers' sheets.
        keypoints: None without 2D labels of the upper body.
        matching: None without true matches or 2D labels that name people.
        notes: what was assumed or left out, and how to change that.
        observers: None without an observer's sheet.
    """

    folder: str
    poses: PoseScores | None = None
    projection: ProjectionScores | None = None
    keypoints: KeypointScores | None = None
    matching: MatchingScores | None = None
    notes: tuple[str, ...] = ()
    observers: ObserverScores | None = None


def evaluate(
    out: Location,
    truth: Location | Sequence[Location] | None = None,
    *,
    recording: str | None = None,
    complete: bool | None = None,
    people: Sequence[str | int] = (),
    within_s: float = 5,
) -> Evaluation:
    """Score a finished recording.

    Args:
        out: the recording's folder, or the `out` of its run.
        truth: Parquet or CSV files, at most one each of 3D poses, 2D labels and matches,
            and an observer's sheets of door passages and of head counts.
        recording: its name, where `out` holds several. Sheets that name theirs need none.
        complete: whether the 3D truth has everybody at every frame from its first to its last,
            which tracking scores need. By default it is taken to, unless something suggests not.
            For a sheet of door passages: whether its observer watched the whole recording.
        people: the true people to score in 3D, if not all.
        within_s: how far apart an observer's passage and scrubtrack's may be, and still match.

    Raises:
        UserError: if a file is missing or does not fit the result.
    """
    if not 0 < within_s <= _MOST_WITHIN_S:
        raise UserError(f"--within is a time in seconds, above 0 and up to {_MOST_WITHIN_S}.")
    root, notes = StoragePath.parse(out), list[str]()
    with _truth_files(truth) as (files, sheets):
        if TruthKind.POSES not in files and (people or (complete is not None and not sheets)):
            raise UserError("--person, --complete and --partial need a --truth file of 3D poses.")
        is_pooled = sheets and all(sheet.names_recordings for sheet in sheets)
        if files or recording or not is_pooled:
            root = find_result(root, recording)
        scores = Evaluation(str(root))
        if files or not sheets:
            scores = _score_poses(ResultFolder(root), files, complete, people, notes)
    if sheets:
        observers = score_observers(root, sheets, within_s, bool(complete), notes)
        scores = replace(scores, observers=observers)
    return replace(scores, notes=tuple(dict.fromkeys(notes)))


def _score_poses(
    folder: ResultFolder,
    files: Mapping[TruthKind, LabelFile],
    complete: bool | None,
    people: Sequence[str | int],
    notes: list[str],
) -> Evaluation:
    # Tables that came without a manifest, as another tool's do, have nothing to be checked against.
    result = _Scored(Result.open(folder) if folder.manifest() else Result(folder))
    poses = keypoints = matching = None
    if file := files.get(TruthKind.POSES):
        poses = _score_in_3d(file, result, complete, people, notes)

    if file := files.get(TruthKind.MATCHES):
        matches = file.matches(result.rig.names)
        matches = matches[_overlap(matches.frame, file, result, notes)]
        matching = score_matching(matches, result.matches)

    if file := files.get(TruthKind.LABELS):
        labels = _comparable(file.labels(result.rig.names), file, result, notes)
        projection = score_against_labels(labels, result.poses, result.rig)
        detections = result.detections(np.unique(labels.frame))
        keypoints = score_keypoints(labels[np.isin(labels.frame, result.frames)], *detections)
        if file.has_people and matching is None:
            matching = score_matching(identify(labels, *detections), result.matches)
    else:
        sample = result.frames[:: len(result.frames) // SAMPLE_FRAMES + 1]
        projection = score_against_detections(
            *result.detections(sample), result.poses, result.matches, result.rig
        )
    return Evaluation(str(folder.location), poses, projection, keypoints, matching)


@dataclass(frozen=True)
class _Scored:
    """A result in the forms that evaluation compares."""

    stored: Result

    @property
    def rig(self) -> Rig:
        return self.stored.rig

    @cached_property
    def frames(self) -> Ints:
        return np.unique(self.stored.table(FRAMES, columns=["frame"])["frame"])

    @cached_property
    def poses(self) -> Labels:
        skeleton = self.stored.skeleton
        poses = Poses.concatenate([Poses.empty(len(skeleton), 0), *self.stored.poses()])
        return Labels.of(poses[np.isfinite(poses.xyz[..., 0]).sum(axis=1) > 0], skeleton)

    @cached_property
    def matches(self) -> Matches:
        with opened(self.stored.location / MATCHES) as file:
            return LabelFile(*file).matches(self.rig.names)

    def detections(self, frames: Ints) -> tuple[Views, Skeleton]:
        """The detections at `frames`. The views' times and pictures are not read."""
        skeleton = self.stored.detected_skeleton
        rows = Detections.concatenate(
            [Detections.empty(len(skeleton)), *self.stored.detections(frames)]
        )
        rows = rows[np.lexsort((rows.camera, rows.frame))]
        has_picture = np.ones((len(frames), len(self.rig)), bool)
        return Views(frames, np.full(len(frames), np.nan), has_picture, rows), skeleton


def _score_in_3d(
    file: LabelFile,
    result: _Scored,
    complete: bool | None,
    people: Sequence[str | int],
    notes: list[str],
) -> PoseScores:
    truth = _comparable(file.poses(), file, result, notes)
    poses = result.poses.between(truth.frame[0], truth.frame[-1])
    if people:
        if complete:
            raise UserError("--person leaves people out, so it can't go with --complete.")
        truth, complete = _only(people, truth, file), False
    if complete and (fault := repeated_person(truth)):
        raise UserError(f"{file.name} can't score tracking: {fault}. Mend it, or pass --partial.")
    if complete is None:
        why_partial = reason_to_be_partial(truth, poses, result.frames)
        complete = why_partial is None
        notes.append(
            f"Tracking is not scored, because the 3D truth may be partial: {why_partial}. If it "
            "does label everybody, pass --complete."
            if why_partial
            else "Tracking scores assume that the truth labels everybody. If not, pass --partial."
        )
    if complete and (beyond := len(result.poses) - len(poses)):
        notes.append(f"Poses before or after the 3D truth are not scored: {beyond:,}.")
    scores = score_poses(truth, poses if complete else result.poses, complete=complete)
    if len(poses) and not scores.recall:
        notes.append("No pose is near a true one. Check the truth's axes and its frame numbers.")
    return scores


def _only(people: Sequence[str | int], truth: Labels, file: LabelFile) -> Labels:
    known = {truth.name(person): person for person in np.unique(truth.person)}
    if unknown := set(map(str, people)) - set(known):
        raise UserError(f"{file.name} has no person {min(unknown)!r} in the result's frames.")
    return truth[np.isin(truth.person, [known[str(person)] for person in people])]


def _comparable(truth: Labels, file: LabelFile, result: _Scored, notes: list[str]) -> Labels:
    if not truth.shared_joints(result.poses):
        raise UserError(
            f"{file.name} has none of the result's joints. Name its columns after these: "
            f"{', '.join(result.poses.skeleton.joints)}."
        )
    return truth[_overlap(truth.frame, file, result, notes)]


def _overlap(frame: Ints, file: LabelFile, result: _Scored, notes: list[str]) -> slice:
    """The rows of the truth within the result's frames, since a run may cover only a part."""
    if not len(frame):
        raise UserError(f"{file.name} labels nobody, so there is nothing to score against.")
    if not len(result.frames):
        return slice(None)
    first, last = result.frames[[0, -1]]
    start, stop = np.searchsorted(frame, [first, last + 1])
    if start == stop:
        raise UserError(
            f"{file.name} has nothing in the result's frames, {first} to {last}; its own run from "
            f"{frame[0]} to {frame[-1]}. Is it the truth of another recording?"
        )
    if beyond := len(frame) - (stop - start):
        notes.append(f"True {file.kind} outside the result's frames are not scored: {beyond:,}.")
    return slice(start, stop)


@contextmanager
def _truth_files(
    truth: Location | Sequence[Location] | None,
) -> Iterator[tuple[dict[TruthKind, LabelFile], list[ObserverSheet]]]:
    locations = [truth] if isinstance(truth, str | PathLike | StoragePath) else truth or []
    files: dict[TruthKind, LabelFile] = {}
    sheets = []
    with ExitStack() as stack:
        for location in locations:
            data, name = stack.enter_context(opened(StoragePath.parse(location)))
            if is_observer_sheet(data, name):
                sheets.append(ObserverSheet(data, name))
                continue
            file = LabelFile(data, name)
            if (other := files.setdefault(file.kind, file)) is not file:
                raise UserError(f"{other.name} and {file.name} both hold {file.kind}. Give one.")
        yield files, sheets
