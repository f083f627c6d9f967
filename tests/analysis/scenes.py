"""People who move as a test says, in a room that is watched from its four corners."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.analysis.corrections import Corrections
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.analysis.tracks import BODY, Tracks
from scrubtrack_operators.analysis.workflow import RATE_HZ, Workflow
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.scene import Floor

RIG = Rig(
    tuple(
        Camera(f"cam{x}{y}", (640, 480), np.eye(3), np.zeros(5), np.eye(3), -np.array([x, y, 3.0]))
        for x in (-4, 4)
        for y in (-3, 3)
    )
)

_HEIGHTS = {"shoulder": 1.45, "elbow": 1.15, "wrist": 0.9, "hip": 0.95, "knee": 0.5, "ankle": 0.08}
STANDING = np.array(
    [(0, 0, 1.65), (0, 0, 1.45), (0, 0, 0.95)]
    + [(0, y, z) for z in _HEIGHTS.values() for y in (0.15, -0.15)]
)


def bent(degrees, about=(0, 0, 0.95), joints=slice(0, 9), body=STANDING):
    """`body` with `joints`, by default those above the hips, tipped towards +x."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turned = body.copy()
    turned[joints] = (body[joints] - about) @ [[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]] + about
    return turned


LYING = bent(90, joints=slice(None))
SEATED = STANDING - (0, 0, 0.4)


def hidden_below_shoulders(body):
    hidden = np.full(body.shape, np.nan)
    joints = BODY.index("head", "torso", "left_shoulder", "right_shoulder")
    hidden[joints] = body[joints]
    return hidden


def square(x, y, half=0.5):
    return [(x - half, y - half), (x + half, y - half), (x + half, y + half), (x - half, y + half)]


def in_other_frame(cameras, turn_deg, shift):
    """A point p of the old frame is `turn @ p + shift` in the new."""
    turn = Rotation.from_euler("z", turn_deg, degrees=True).as_matrix()
    turned = (replace(own, rotation=own.rotation @ turn.T) for own in cameras)
    return Rig(tuple(replace(c, translation=c.translation - c.rotation @ shift) for c in turned))


class Scene:
    """`blind` is a span of time in which one camera alone has pictures."""

    def __init__(self, duration_s, fps=10, blind=(0, 0), floor_measured=True):
        frame = np.arange(round(duration_s * fps))
        has_picture = np.ones((len(frame), len(RIG)), bool)
        has_picture[(blind[0] <= frame / fps) & (frame / fps < blind[1]), 1:] = False
        self.coverage = Coverage.of(frame, frame / fps, has_picture)
        self.watched = self.coverage.watched(RATE_HZ)
        self.floor = Floor(np.array([0, 0, 1.0]), 0, floor_measured)
        self.parts = [Tracks.empty()]

    def add(self, person, *waypoints, body=STANDING, filled=(0, 0), jitter=0):
        """Somebody who passes through `waypoints` of (time, x, y), from the first to the last."""
        times_s, xs, ys = np.transpose(waypoints)
        frame_index = np.flatnonzero(_during(self.watched.time_s, times_s[0], times_s[-1]))
        frames = self.watched[frame_index]
        x, y = (np.interp(frames.time_s, times_s, axis) for axis in (xs, ys))
        xyz = body + (np.column_stack([x, y, 0 * x]) + jitter)[:, None]
        measured = ~_during(frames.time_s, *filled)[:, None] & np.isfinite(xyz[..., 0])
        person = np.full(len(frame_index), person, np.int32)
        self.parts.append(
            Tracks(frame_index, frames.time_s, frames.span_s, frames.stretch, person, xyz, measured)
        )
        return self

    def stay(self, person, start_s, end_s, x, y=0, **how):
        return self.add(person, (start_s, x, y), (end_s, x, y), **how)

    def workflow(self, corrections=None, phases=(), targets=None, **study):
        tracks = Tracks.concatenate(self.parts)
        tracks = tracks[np.lexsort((tracks.person, tracks.frame_index))]
        phases = [Phase(phase=phase, start_s=start, end_s=end) for phase, start, end in phases]
        corrections = Corrections(**corrections or {})
        return Workflow.of(
            tracks,
            self.coverage,
            RIG,
            self.floor,
            StudySettings(**study),
            corrections,
            phases,
            targets or {},
        )

    def table(self, name, **how):
        return analysis_tables(self.workflow(**how))[name].to_pandas()


def _during(time_s, start_s, end_s):
    return (start_s - 1e-9 <= time_s) & (time_s < end_s - 1e-9)
