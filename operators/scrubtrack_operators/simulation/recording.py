"""A simulated recording: what users would bring, and the truth that they would lack."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import Detections, Views
from scrubtrack_operators.model.poses import NO_DETECTION, Poses
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9, Skeleton
from scrubtrack_operators.model.tables import (
    frames_table,
    keypoints_table,
    matches_table,
    poses_table,
)
from scrubtrack_operators.model.timeline import Timeline
from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.ceiling import miscalibrate, mount_cameras
from scrubtrack_operators.simulation.detector import DUPLICATE, SimulatedDetector, draw_view_bias
from scrubtrack_operators.simulation.occupants import Bodies, Occupants
from scrubtrack_operators.simulation.room import Room, RoomSettings
from scrubtrack_operators.simulation.routes import NOBODY
from scrubtrack_operators.simulation.visibility import find_visibility
from scrubtrack_operators.sources.calibration.native import calibration_text

PIECE_FRAMES = 1000

_SKELETONS = {"coco17": COCO_17, "upper_body9": UPPER_BODY_9}
# Each part has a random stream of its own, so that more cameras, say, leave the people as they are.
_CAMERAS, _CALIBRATION, _OCCUPANTS, _DETECTORS, _COLOURS, _LIGHTS, _SENSORS, _VIEW_BIAS = range(8)


@dataclass(frozen=True, eq=False)
class SimulatedRecording:
    """`views` and `truth` hold all of it in memory; `pieces` and `write` suit any length.

    Attributes:
        true_rig: the cameras that took the pictures.
        rig: their calibration as users would have it, slightly wrong.
    """

    settings: RoomSettings
    room: Room
    occupants: Occupants
    true_rig: Rig
    rig: Rig
    skeleton: Skeleton
    timeline: Timeline

    @cached_property
    def views(self) -> Views:
        """Every camera's detections."""
        detections = Detections.concatenate([views.detections for views, _ in self._all_pieces])
        timeline = self.timeline
        return Views(timeline.frame, timeline.time_s, timeline.has_picture, detections)

    @cached_property
    def truth(self) -> Poses:
        """Every joint of everybody in the room, seen or not, on `skeleton`.

        `views` counts the person's detections that have the joint. Detections that no pose
        names are duplicates, the coat or the monitor.
        """
        return Poses.concatenate([truth for _, truth in self._all_pieces])

    def body_pieces(self) -> Iterator[tuple[Timeline, Bodies]]:
        """The frames and who is where at each, `PIECE_FRAMES` at a time."""
        for start in range(0, len(self.timeline), PIECE_FRAMES):
            frames = self.timeline[start : start + PIECE_FRAMES]
            yield frames, self.occupants.at(frames.time_s)

    def colour_rng(self) -> np.random.Generator:
        """The random stream from which a renderer draws its colours."""
        return _rng(self.settings, _COLOURS)

    def light_rng(self) -> np.random.Generator:
        """The random stream that dims the room."""
        return _rng(self.settings, _LIGHTS)

    def noise_seed(self, camera: str, frame: int) -> tuple[int, ...]:
        """The seed of a camera's noise in one picture."""
        return self.settings.seed, _SENSORS, self.rig.names.index(camera), frame

    def pieces(self) -> Iterator[tuple[Views, Poses]]:
        """`views` and `truth`, made afresh, `PIECE_FRAMES` at a time."""
        view_bias = draw_view_bias(self.skeleton, _rng(self.settings, _VIEW_BIAS))
        detectors = [
            SimulatedDetector(
                camera,
                self.skeleton,
                self.settings,
                view_bias,
                _rng(self.settings, _DETECTORS, camera),
            )
            for camera in range(len(self.rig))
        ]
        for frames, bodies in self.body_pieces():
            found, body = zip(
                *(
                    detector.step(frames.frame, find_visibility(camera, self.room, bodies))
                    for camera, detector in zip(self.true_rig, detectors, strict=True)
                ),
                strict=True,
            )
            rows = Detections.concatenate(found)
            # As a detector lists them, surest first, which tells nothing of who is who.
            order = np.lexsort((-rows.score, rows.camera, rows.frame))
            views = Views(frames.frame, frames.time_s, frames.has_picture, rows[order])
            yield views, self._truth(bodies, views, np.concatenate(body)[order])

    def write(self, folder: Path) -> None:
        """Write the input files of a recording, and the truth of its poses, matches and visits."""
        cameras = self.rig.names
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "calibration.toml").write_text(calibration_text(self.rig), encoding="utf-8")
        pq.write_table(frames_table(self.timeline, cameras), folder / "frames.parquet")
        pq.write_table(self.occupants.visits(), folder / "truth_visits.parquet")
        with ExitStack() as stack:
            writers: dict[str, pq.ParquetWriter] = {}
            for views, truth in self.pieces():
                for name, table in {
                    "keypoints.parquet": keypoints_table(views, cameras, self.skeleton),
                    "truth3d.parquet": _truth_table(truth, self.skeleton),
                    "truth_matches.parquet": matches_table(truth, cameras),
                }.items():
                    if name not in writers:
                        writer = pq.ParquetWriter(folder / name, table.schema, use_dictionary=False)
                        writers[name] = stack.enter_context(writer)
                    writers[name].write_table(table)

    @cached_property
    def _all_pieces(self) -> list[tuple[Views, Poses]]:
        return list(self.pieces())

    def _truth(self, bodies: Bodies, views: Views, body: Ints) -> Poses:
        """The poses of the people among `bodies`, given the `body` of each detection."""
        real = body != DUPLICATE
        own = views.frame_index[real], body[real], views.detections.camera[real]
        detection = np.full((*bodies.person.shape, len(self.rig)), NO_DETECTION, np.int16)
        detection[own] = views.number[real]
        has_joint = np.zeros((*detection.shape, len(self.skeleton)), bool)
        has_joint[own] = views.detections.confidence[real] > 0

        frame_index, place = np.nonzero(bodies.person != NOBODY)
        place = place[np.lexsort((bodies.person[frame_index, place], frame_index))]
        xyz: Floats = bodies.xyz[frame_index, place][:, BODY.index(*self.skeleton.joints)]
        return Poses(
            frame=views.frame[frame_index],
            time_s=views.time_s[frame_index],
            person=bodies.person[frame_index, place].astype(np.int32),
            xyz=xyz,
            score=np.ones(xyz.shape[:2], np.float32),
            views=has_joint[frame_index, place].sum(axis=1, dtype=np.uint8),
            detection=detection[frame_index, place],
        )


def simulate(settings: RoomSettings) -> SimulatedRecording:
    """Furnish a room and plan what everybody does. Detections are made when they are asked for."""
    room = Room(settings.length_m, settings.width_m, equipped=settings.equipment)
    true_rig = mount_cameras(
        room, settings.cameras, settings.lens_deg, _rng(settings, _CAMERAS), settings.off_centre_px
    )
    frame = np.arange(max(1, round(settings.duration_s * settings.fps)))
    camera_frame = np.tile(frame[:, None], settings.cameras)
    return SimulatedRecording(
        settings=settings,
        room=room,
        occupants=Occupants(room, settings, _rng(settings, _OCCUPANTS)),
        true_rig=true_rig,
        rig=miscalibrate(true_rig, settings.faults.calibration_deg, _rng(settings, _CALIBRATION)),
        skeleton=_SKELETONS[settings.skeleton],
        timeline=Timeline(frame, frame / settings.fps, camera_frame, camera_frame >= 0),
    )


def _rng(settings: RoomSettings, *stream: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed, *stream])


def _truth_table(truth: Poses, skeleton: Skeleton) -> pa.Table:
    coordinates = [f"{joint}_{axis}" for joint in skeleton.joints for axis in "xyz"]
    return poses_table(truth, "", skeleton).select(["frame", "person", *coordinates])
