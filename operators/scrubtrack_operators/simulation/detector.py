"""A 2D pose detector with the faults that real ones show in operating rooms."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.noise import CorrelatedNoise
from scrubtrack_operators.simulation.occupants import COAT, PATIENT, PICTURE
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.simulation.track_ids import SimulatedTrackIds
from scrubtrack_operators.simulation.visibility import Visibility

DUPLICATE = -1

Complexes = NDArray[np.complex128]

# Errors relative to a shoulder's. Gowns and lead aprons leave hips and knees to guesswork.
_DIFFICULTY = {"nose": 0.6, "eye": 0.6, "ear": 0.7, "head": 0.8, "elbow": 1.2, "wrist": 1.3}
_DIFFICULTY |= {"hip": 1.7, "stomach": 1.6, "knee": 1.5, "ankle": 1.4}
_GUESS_ERROR = 2.0
_COAT_CONFIDENCE = 0.7
_BLOCKED_S = 10.0  # how long a screen, a boom or a trolley stays in the way
_FEWEST_JOINTS = 4
_ARM_REACH_M = 0.5
_BOX_MARGIN_M = 0.12


class SimulatedDetector:
    """One camera's detector, over consecutive pieces of a recording.

    Args:
        view_bias: (J, 2) from `draw_view_bias`. All cameras have the same network, and share it.
    """

    def __init__(
        self,
        camera: int,
        skeleton: Skeleton,
        settings: RoomSettings,
        view_bias: Complexes,
        rng: np.random.Generator,
    ) -> None:
        self._camera = camera
        self._skeleton = skeleton
        self._faults = settings.faults
        self._gives_tracks = settings.tracks
        self._coat_confidence = 1 if settings.lifelike_coat else _COAT_CONFIDENCE
        self._view_bias = view_bias
        self._noise = CorrelatedNoise(rng, settings.fps)
        self._blockage = CorrelatedNoise(rng.spawn(1)[0], settings.fps)
        self._track_ids = SimulatedTrackIds(PATIENT + 1 + settings.staff, self._faults, self._noise)
        parts = [joint.rpartition("_")[2] for joint in skeleton.joints]
        self._is_leg = np.isin(parts, ("knee", "ankle"))
        self._difficulty = np.array([_DIFFICULTY.get(part, 1) for part in parts], np.float32)

    def step(self, frame: Ints, visibility: Visibility) -> tuple[Detections, Ints]:
        """The detections, in no order, and the body that each is of, or `DUPLICATE`."""
        visibility = self._block(visibility)
        xy, confidence = self._measure(visibility)
        self._borrow_arms(xy, visibility)
        self._swap_sides(xy, confidence)
        confidence[np.isnan(xy[..., 0])] = 0
        detected = self._detect(visibility, confidence)

        box = _boxes(visibility.xy, visibility.px_per_m)
        box += self._noise_px(self._noise.jitter(box.shape), visibility.px_per_m[..., None])
        centre = (box[..., :2] + box[..., 2:]) / 2
        track = self._track_ids.step(frame, detected, centre, visibility.px_per_m)
        frame_index, body = np.nonzero(detected)
        found = Detections(
            camera=np.full(len(frame_index), self._camera, np.int32),
            frame=frame[frame_index],
            score=np.sqrt(confidence[detected].mean(axis=1)),
            track=track[detected],
            box=box[detected],
            xy=xy[detected],
            confidence=confidence[detected],
        )
        twice = self._noise.spells(detected.shape, self._faults.duplicates, 0.3)[detected]
        copies = self._duplicate(found[twice], visibility.px_per_m[detected][twice])
        found = Detections.concatenate([found, copies])
        if not self._gives_tracks:
            found.track[:] = NO_TRACK
        return found, np.r_[body, np.full(len(copies), DUPLICATE)]

    def _block(self, visibility: Visibility) -> Visibility:
        """The skeleton's joints, without those behind equipment that moves about the room."""
        joints = BODY.index(*self._skeleton.joints)
        xy, shape = visibility.xy[:, :, joints], visibility.px_per_m.shape
        whole, legs = (
            self._blockage.spells(shape, share, _BLOCKED_S)[..., None]
            for share in (self._faults.blocked_people, self._faults.blocked_legs)
        )
        xy[whole | (legs & self._is_leg)] = np.nan
        return replace(visibility, xy=xy, occluded=visibility.occluded[:, :, joints])

    def _measure(self, visibility: Visibility) -> tuple[Floats, Floats]:
        """Noisy joints (F, S, J, 2), and confidences that tell only loosely how noisy they are."""
        noise, shape = self._noise, visibility.occluded.shape
        relative_error = self._difficulty * np.exp(0.35 * noise.drift(shape, 1.0))
        relative_error[visibility.occluded] *= _GUESS_ERROR
        own = 0.9 * noise.drift((*shape, 2), 0.8) + 0.35 * noise.jitter((*shape, 2))
        error = relative_error[..., None] * own + 0.4 * noise.drift((*shape[:2], 1, 2), 2.0)
        xy = visibility.xy + self._noise_px(error, visibility.px_per_m[..., None, None])
        if bias_m := self._faults.view_bias_m:
            side = visibility.px_per_m * np.exp(1j * visibility.bearing)
            xy += (
                bias_m * self._difficulty[:, None] * (side[..., None, None] * self._view_bias).real
            )

        confidence = 1 / (1 + 0.28 * relative_error**1.5) + 0.08 * noise.jitter(shape)
        confidence[:, COAT] *= self._coat_confidence
        lost = np.where(
            visibility.occluded, 1 - self._faults.guessed_joints, self._faults.missed_joints
        )
        xy[noise.spells(shape, lost, 0.4)] = np.nan
        return xy, confidence.clip(0.05, 0.98)

    def _noise_px(self, standard: Floats, px_per_m: Floats) -> Floats:
        return standard * (self._faults.noise_m * px_per_m)

    def _borrow_arms(self, xy: Floats, visibility: Visibility) -> None:
        """Give some people the forearm of the neighbour whose elbow is nearest to their own."""
        for side in ("left", "right"):
            forearm = self._skeleton.index(f"{side}_elbow", f"{side}_wrist")
            elbow = visibility.xy[:, :, forearm[0]] @ np.array([1, 1j], np.complex64)
            apart_m = np.abs(elbow[:, :, None] - elbow[:, None]) / visibility.px_per_m[..., None]
            apart_m[np.isnan(apart_m) | np.eye(elbow.shape[1], dtype=bool)] = np.inf
            confused = self._noise.spells(elbow.shape, self._faults.borrowed_arms, 0.5)
            frame_index, body = np.nonzero(confused & (apart_m.min(axis=2) < _ARM_REACH_M))
            neighbour = apart_m[frame_index, body].argmin(axis=1)
            for joint in forearm:
                xy[frame_index, body, joint] = xy[frame_index, neighbour, joint]

    def _swap_sides(self, xy: Floats, confidence: Floats) -> None:
        swapped = self._noise.spells(xy.shape[:2], self._faults.side_swaps, 0.4)
        for values in (xy, confidence):
            values[swapped] = values[swapped][:, self._skeleton.mirror]

    def _detect(self, visibility: Visibility, confidence: Floats) -> Bools:
        """(F, S) which bodies are reported."""
        missed = np.full(confidence.shape[1], self._faults.missed_people)
        missed[[COAT, PICTURE]] = 1 - self._faults.coat, 1 - self._faults.monitor
        brief, long = (self._noise.spells(confidence.shape[:2], missed, s) for s in (0.15, 2.0))
        noticed = ~np.where(self._noise.spells(brief.shape, 0.5, 4.0), brief, long)
        plain = np.isfinite(visibility.xy[..., 0]) & ~visibility.occluded
        joints = np.minimum(plain.sum(axis=2), np.count_nonzero(confidence, axis=2))
        detected: Bools = noticed & (joints >= _FEWEST_JOINTS)
        return detected

    def _duplicate(self, found: Detections, px_per_m: Floats) -> Detections:
        """Second detections of the same people: less sure, a little off, and lacking joints."""
        xy = found.xy + self._noise_px(self._noise.jitter(found.xy.shape), px_per_m[:, None, None])
        kept = self._noise.rng.random(found.confidence.shape) < 0.7
        kept |= found.confidence == found.confidence.max(axis=1, keepdims=True)
        xy[~kept] = np.nan
        return replace(
            found,
            score=0.7 * found.score,
            track=self._track_ids.issue(len(found)),
            box=_boxes(xy, px_per_m),
            xy=xy,
            confidence=0.8 * found.confidence * kept,
        )


def draw_view_bias(skeleton: Skeleton, rng: np.random.Generator) -> Complexes:
    """(J, 2) how each joint's error along the picture's axes turns with the side that is seen."""
    return np.asarray(rng.standard_normal((len(skeleton), 2, 2)) @ [1, 1j], np.complex128)


def _boxes(xy: Floats, px_per_m: Floats) -> Floats:
    """(..., 4) around the joints (..., J, 2) that are not NaN."""
    margin_px = _BOX_MARGIN_M * px_per_m[..., None]
    corners = np.fmin.reduce(xy, axis=-2) - margin_px, np.fmax.reduce(xy, axis=-2) + margin_px
    return np.concatenate(corners, axis=-1)
