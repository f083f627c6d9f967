"""Tables 4.4 to 4.11 of Jiang's thesis on the data that we have, beside the default method.

    python benchmarks/ablations.py

Prints the tables of docs/thesis.md as Markdown, then all their figures as one JSON object. The two
simulated rooms need nothing; recordings under ../shared/data are left out where they are absent,
and the rendered room where ResNet-18's weights are (`scrubtrack models fetch resnet18`).
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from scrubtrack.planning.models import models_folder
from scrubtrack_operators.evaluation.files import LabelFile
from scrubtrack_operators.evaluation.labels import Labels, Matches
from scrubtrack_operators.evaluation.matching import identify, score_matching
from scrubtrack_operators.evaluation.poses import score_poses
from scrubtrack_operators.evaluation.projection import (
    ProjectionScores,
    score_against_detections,
    score_against_labels,
)
from scrubtrack_operators.evaluation.tracking import TrackingScores
from scrubtrack_operators.fusion.default.method import DefaultMethod
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.stills import triangulate_stills
from scrubtrack_operators.fusion.jiang2022.identities import CameraIdentities
from scrubtrack_operators.fusion.jiang2022.method import Jiang2022Method
from scrubtrack_operators.fusion.jiang2022.rays import DetectionRays
from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.fusion.jiang2022.triangulation import Triangulator
from scrubtrack_operators.fusion.method import Method
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections, Views
from scrubtrack_operators.model.pictures import Pictures
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.skeleton import UPPER_BODY_9
from scrubtrack_operators.perception import appearance
from scrubtrack_operators.perception.camera_state import CameraState
from scrubtrack_operators.perception.catalogue import DEMO_MODELS, locate
from scrubtrack_operators.perception.pipeline import Perception
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.renderer import SceneRenderer
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.keypoints.folder import read_folder
from scrubtrack_operators.sources.video.framing import Framing
from scrubtrack_operators.survey.scene import find_scene, sample_frames

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

Table = dict[str, dict[str, float | None]]
Settings = Jiang2022Settings | FusionSettings

THESIS, DEFAULT = Jiang2022Settings(), FusionSettings()
TRIANGULATIONS: dict[str, Settings] = {
    "linear": THESIS,
    "L2": Jiang2022Settings(triangulation="l2"),
    "default method": DEFAULT,
}
MATCHINGS: dict[str, Settings] = {
    "geometry": Jiang2022Settings(matching="geometry"),
    "geometry+tracking": THESIS,
    "default method": DEFAULT,
}
TRACKINGS: dict[str, Settings] = {
    "geometry": Jiang2022Settings(tracking="geometry"),
    "identity": Jiang2022Settings(tracking="identity"),
    "geometry+identity": THESIS,
    "default method": DEFAULT,
}
APPEARANCES: dict[str, Settings] = {
    "appearance": Jiang2022Settings(matching="appearance"),
    "geometry+appearance": Jiang2022Settings(matching="geometry+appearance"),
}
SPOILED_SHARES = (0, 0.03, 0.06)
PICTURE_PX = (640, 360)


@dataclass(frozen=True, eq=False)
class Recording:
    """Keypoints, and whichever truth there is: 3D `poses`, 2D `labels` and `matches`.

    `embeddings` has a row for each detection, where there was video to make them from.
    """

    name: str
    scene: Scene
    bare_views: Views
    poses: Labels | None = None
    labels: Labels | None = None
    matches: Matches | None = None
    embeddings: Floats | None = None

    def appearance(self, views: Views) -> Floats:
        assert self.embeddings is not None
        return self.embeddings[np.isin(self.bare_views.detections.frame, views.frame)]

    @cached_property
    def views(self) -> Views:
        """With ByteTrack's identities, as the camera stage would give them to either method."""
        track = CameraIdentities(len(self.scene.rig)).of(self.bare_views)
        renumbered = np.where(track == NO_TRACK, NO_TRACK, np.abs(track))
        detections = replace(self.bare_views.detections, track=renumbered)
        return replace(self.bare_views, detections=detections)


@dataclass(frozen=True, eq=False)
class Result:
    """What a method made of a recording, and its scores."""

    recording: Recording
    poses: Poses
    cpu_s: float

    @cached_property
    def tracking(self) -> TrackingScores:
        assert self.recording.poses is not None
        scores = score_poses(self.recording.poses, self._labels, complete=True).tracking
        assert scores is not None
        return scores

    @cached_property
    def projection(self) -> ProjectionScores:
        """Of the thesis's nine joints: against 2D labels, or else against the detections."""
        recording, scene = self.recording, self.recording.scene
        points = self._labels.at(UPPER_BODY_9.joints)
        nine = replace(self._labels, skeleton=UPPER_BODY_9, points=points)
        if recording.labels is not None:
            return score_against_labels(recording.labels, nine, scene.rig)
        return score_against_detections(
            recording.views, scene.skeleton, nine, self._matches, scene.rig
        )

    def figures(self, *names: str) -> dict[str, float | None]:
        """Those of MOTA, IDF1, BPE and MA that are named and that the truth allows."""
        figures: dict[str, float | None] = {"MOTA": self.tracking.mota, "IDF1": self.tracking.idf1}
        if self.recording.labels is not None:
            figures["BPE"] = self.projection.overall.back_projection_mm
        if self.recording.matches is not None:
            figures["MA"] = score_matching(self.recording.matches, self._matches).accuracy
        return {name: figures[name] for name in names if name in figures}

    @property
    def _labels(self) -> Labels:
        return Labels.of(self.poses, self.recording.scene.skeleton)

    @property
    def _matches(self) -> Matches:
        return Matches(self.poses.frame, self.poses.person, self.poses.detection)


class Mismatching(Jiang2022Method):
    """Exchanges a share of the matched detections with their nearest neighbours in the picture."""

    def __init__(self, scene: Scene, settings: Jiang2022Settings, share: float) -> None:
        super().__init__(scene, settings)
        self._share = share
        self._rng = np.random.default_rng(0)

    def _match(self, views: Views, frame_index: int, seen: DetectionRays) -> Ints:
        members = super()._match(views, frame_index, seen)
        for view in members.T:
            people = np.flatnonzero(view != NO_DETECTION)
            for person in people[self._rng.random(len(people)) < self._share]:
                if len(others := people[people != person]):
                    middle = np.nanmean(seen.upper_body[view[[person, *others]]], axis=1)
                    neighbour = others[np.linalg.norm(middle[1:] - middle[0], axis=1).argmin()]
                    view[[person, neighbour]] = view[[neighbour, person]]
        return members


def simulated(name: str, settings: RoomSettings) -> Recording:
    """A room whose 2D labels are each detected person's true joints, as the cameras saw them."""
    room = simulate(settings)
    truth = Labels.of(room.truth, room.skeleton)
    row, camera = np.nonzero(room.truth.detection != NO_DETECTION)
    pixels = np.array([each.project(truth.at(UPPER_BODY_9.joints)) for each in room.true_rig])
    return Recording(
        name,
        find_scene(
            room.views[sample_frames(room.timeline)], room.rig, room.skeleton, triangulate_stills
        ),
        room.views,
        truth,
        Labels(UPPER_BODY_9, truth.frame[row], truth.person[row], pixels[camera, row], camera),
        Matches(truth.frame, truth.person, room.truth.detection),
    )


def rendered(name: str, settings: RoomSettings) -> Iterator[Recording]:
    """A room's pictures through the demo's networks, or nothing without the appearance model."""
    if not (weights := models_folder() / appearance.WEIGHTS.file_name).exists():
        print(f"Left out: {name}, which needs {weights}\n")
        return
    room, embedder = simulate(settings), appearance.Embedder(weights, threads=1)
    networks = [locate(model, role, Path()) for role, model in DEMO_MODELS.items()]
    perception = Perception(*networks, PerceptionSettings(), device="cpu", threads=1)
    timeline, parts, embedded = room.timeline, [], []
    for number, camera in enumerate(room.rig):
        bgr = tuple(shot.bgr for shot in SceneRenderer(room, PICTURE_PX[0]).shots(camera.name))
        pictures = Pictures.at_rate(bgr, settings.fps)
        found = perception.step(pictures, CameraState(PerceptionSettings()))
        embedded += [embedder.embed(bgr[f], found.box[found.frame == f]) for f in timeline.frame]
        found = Framing(PICTURE_PX, 0, camera.size[0] / PICTURE_PX[0]).to_calibration(found)
        parts.append(replace(found, camera=np.full_like(found.camera, number)))
    rows = Detections.concatenate(parts)
    order = np.lexsort((rows.camera, rows.frame))
    views = Views(timeline.frame, timeline.time_s, timeline.has_picture, rows[order])

    truth = Labels.of(room.truth, room.skeleton)
    pixels = np.array([each.project(truth.at(UPPER_BODY_9.joints)) for each in room.true_rig])
    camera, row = np.nonzero(((pixels >= 0) & (pixels < room.rig.cameras[0].size)).all(axis=(2, 3)))
    labels = Labels(UPPER_BODY_9, truth.frame[row], truth.person[row], pixels[camera, row], camera)
    scene = find_scene(views[sample_frames(timeline)], room.rig, room.skeleton, triangulate_stills)
    matches = identify(labels, views, room.skeleton)
    yield Recording(name, scene, views, truth, labels, matches, np.concatenate(embedded)[order])


def stored(name: str, poses: str = "", labels: str = "") -> Iterator[Recording]:
    """The recording `name` with the truth files named, or nothing if it is absent."""
    if not (DATA / name).exists():
        print(f"Left out: {name}, which needs ../shared/data\n")
        return
    rig, aligned = read_folder(DATA / name, DATA / Path(name).parts[0] / "calibration.toml")
    scene = find_scene(
        aligned.select(sample_frames(aligned.timeline)), rig, aligned.skeleton, triangulate_stills
    )
    recording = Recording(name, scene, aligned.select(np.arange(len(aligned.timeline))))
    if poses:
        with (DATA / "truth" / poses).open("rb") as file:
            recording = replace(recording, poses=LabelFile(file, poses).poses())
    if labels:
        with (DATA / "truth" / labels).open("rb") as file:
            recording = replace(recording, labels=LabelFile(file, labels).labels(rig.names))
    yield recording


def measure(method: Method, recording: Recording) -> Result:
    views, start_s = recording.views, time.process_time()
    method.step(views)
    poses = Poses.concatenate(list(method.finish()))
    return Result(recording, poses, time.process_time() - start_s)


@cache
def run(recording: Recording, settings: Settings) -> Result:
    if isinstance(settings, FusionSettings):
        return measure(DefaultMethod(recording.scene, settings), recording)
    return measure(Jiang2022Method(recording.scene, settings, recording.appearance), recording)


def projection_errors(recording: Recording) -> Iterator[Table]:
    """Tables 4.4 and 4.6 by joint, then 4.5 and 4.7 by camera."""
    scores = {name: run(recording, each).projection for name, each in TRIANGULATIONS.items()}
    by_joint = {
        name: {joint: each.by_joint[joint] for joint in UPPER_BODY_9.joints} | {"all": each.overall}
        for name, each in scores.items()
    }
    by_camera = {name: each.by_camera for name, each in scores.items()}
    errors = {"BPE mm": "back_projection_mm", "RPE px": "reprojection_px"}
    for parts, fields in ((by_joint, errors), (by_camera, errors | {"points": "points"})):
        yield {
            f"{name}, {unit}": {part: getattr(error, field) for part, error in parts[name].items()}
            for unit, field in fields.items()
            for name in scores
        }


def speed(recording: Recording) -> Table:
    """Table 4.8, in milliseconds of CPU a frame."""
    assert recording.poses is not None
    rig, frames = recording.scene.rig, len(recording.views)
    points = recording.poses.points.reshape(-1, 3)
    seen = np.stack([camera.normalise(camera.project(points)) for camera in rig], axis=1)
    table: Table = {
        name: {"whole method": 1000 * run(recording, each).cpu_s / frames, "triangulation": None}
        for name, each in TRIANGULATIONS.items()
    }
    for name, solve in (("linear", Triangulator(rig).linear), ("L2", Triangulator(rig).l2)):
        start_s = time.process_time()
        solve(seen)
        table[name]["triangulation"] = 1000 * (time.process_time() - start_s) / frames
    return table


def comparison(rows: dict[str, Settings], recordings: list[Recording], *figures: str) -> Table:
    """Tables 4.9 and 4.10."""
    return {
        name: {
            f"{recording.name} {figure}": value
            for recording in recordings
            for figure, value in run(recording, settings).figures(*figures).items()
        }
        for name, settings in rows.items()
    }


def top_three_or_all(recording: Recording) -> Table:
    """Table 4.11."""
    results = {
        f"{views}, {share:.0%} exchanged": measure(
            Mismatching(recording.scene, Jiang2022Settings(views=views), share), recording
        )
        for share in SPOILED_SHARES
        for views in ("top3", "all")
    }
    results["default method"] = run(recording, DEFAULT)
    return {name: result.figures("MA", "MOTA", "BPE") for name, result in results.items()}


def matching_by_appearance() -> Iterator[tuple[str, Table]]:
    """All of Table 4.9, at the thesis's frame rate."""
    for recording in rendered("video", RoomSettings(seed=3, equipment=True, fps=1, duration_s=40)):
        table = comparison(APPEARANCES | MATCHINGS, [recording], "MOTA", "BPE", "MA")
        yield "Table 4.9: matching, on rendered video", table


def tables() -> Iterator[tuple[str, Table]]:
    # The first has the thesis's frame rate, number of frames and number of people.
    slow = simulated("room 1 Hz", RoomSettings(seed=1, fps=1, duration_s=700, tracks=False))
    fast = simulated("room 25 Hz", RoomSettings(seed=2, fps=25, duration_s=40, tracks=False))
    tracked = [slow, fast, *stored("cathlab", poses="cathlab.parquet")]
    for recording in (slow, *stored("mvor/day2", labels="mvor_day2_2d.parquet")):
        titles = (f"Table {number}: {recording.name}, against labels" for number in (4.4, 4.5))
        yield from zip(titles, projection_errors(recording), strict=True)
    for recording in stored("tum_or"):
        titles = (f"Table {number}: {recording.name}, against detections" for number in (4.6, 4.7))
        yield from zip(titles, projection_errors(recording), strict=True)
    yield f"Table 4.8: {fast.name}, ms of CPU a frame", speed(fast)
    yield "Table 4.9: matching", comparison(MATCHINGS, tracked, "MOTA", "BPE", "MA")
    yield from matching_by_appearance()
    yield "Table 4.10: tracking", comparison(TRACKINGS, tracked, "MOTA", "IDF1")
    yield f"Table 4.11: {slow.name}, views", top_three_or_all(slow)


def markdown(title: str, table: Table) -> str:
    def cell(value: float | None) -> str:
        if value is None or isinstance(value, int):
            return "" if value is None else str(value)
        return f"{value:.3f}" if abs(value) <= 1 else f"{value:.1f}"

    columns = list(next(iter(table.values())))
    rows = [["", *columns], ["---", *["---:"] * len(columns)]]
    rows += [[name, *map(cell, row.values())] for name, row in table.items()]
    return f"**{title}**\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    figures = {}
    for title, table in tables():
        print(markdown(title, table), flush=True)
        figures[title] = table
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
