"""How likely it is that two detections of one frame show the same person (Eq. 3.1 to 3.4)."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from scrubtrack_operators.fusion.jiang2022.rays import DetectionRays
from scrubtrack_operators.fusion.jiang2022.settings import Jiang2022Settings
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.detections import NO_TRACK

# Any two rays that nearly meet pass for one joint, so a joint or two prove nothing.
MIN_SHARED_JOINTS = 3


class Affinity:
    """The matrix A of each frame in turn, from the cues that the settings name."""

    def __init__(self, rig: Rig, settings: Jiang2022Settings) -> None:
        self._settings = settings
        self._essential = essential_matrices(rig)
        self._earlier: Ints = np.empty((0, len(rig)), np.int64)

    def __call__(self, seen: DetectionRays) -> Floats:
        """(M, M) from 0 to 1, symmetric, and 0 within a view."""
        across_views = seen.camera[:, None] != seen.camera
        return np.where(across_views, self._from_cues(seen), 0)

    def remember(self, matches: Ints) -> None:
        """Keep this frame's `matches` (P, C), each person's 2D identity in each camera."""
        self._earlier = matches

    def _from_cues(self, seen: DetectionRays) -> Floats:
        settings = self._settings
        if settings.matching == "appearance":
            return self._appearance(seen)
        distance_deg = np.degrees(epipolar_distance(seen.upper_body, seen.camera, self._essential))
        geometry = falloff(
            distance_deg, settings.epipolar_midpoint_deg, settings.epipolar_width_deg
        )
        if settings.matching == "geometry":
            return geometry
        if settings.matching == "geometry+appearance":
            return np.sqrt(geometry * self._appearance(seen))
        # Without the gate a wrong match would be its own evidence in every later frame.
        plausible = distance_deg < settings.epipolar_gate_deg
        tracking = matched_earlier(seen.camera, seen.track, self._earlier) & plausible
        return fuse(tracking, geometry, settings.geometry_weight)

    def _appearance(self, seen: DetectionRays) -> Floats:
        distance = cdist(seen.embedding, seen.embedding)
        return falloff(
            distance, self._settings.appearance_midpoint, self._settings.appearance_width
        )


def essential_matrices(rig: Rig) -> Floats:
    """(C, C, 3, 3): [a, b] takes a point on b's plane z = 1 to its epipolar line on a's."""
    rotations = np.array([camera.rotation for camera in rig])
    baselines = rig.centres[:, None] - rig.centres
    cross_products = np.cross(np.eye(3), baselines[:, :, None])
    essential: Floats = rotations[:, None] @ cross_products @ rotations.mT
    return essential


def epipolar_distance(joints: Floats, camera: Ints, essential: Floats) -> Floats:
    """Eq. 3.1: (M, M) mean distances between one pose's joints and the other's epipolar lines.

    `joints` (M, J, 2) lie on the planes z = 1, so the unit is the focal length: a radian, at the
    middle of the picture. NaN within a view, and where two poses share too few joints.
    """
    points = np.concatenate([joints, np.ones_like(joints[..., :1])], axis=-1)
    lines = points @ essential[:, camera].mT  # (C, M, J, 3): every joint's line in every camera
    with np.errstate(divide="ignore", invalid="ignore"):
        lines /= np.hypot(lines[..., :1], lines[..., 1:2])
    one_way = np.abs(np.einsum("ink,ijnk->ijn", points, lines[camera]))
    both_ways = (one_way + one_way.transpose(1, 0, 2)) / 2
    shared = np.isfinite(both_ways)
    count = shared.sum(axis=2)
    enough = count >= min(MIN_SHARED_JOINTS, joints.shape[1])
    distance: Floats = both_ways.sum(axis=2, where=shared) / np.where(enough, count, np.nan)
    return distance


def falloff(distance: Floats, midpoint: float, width: float) -> Floats:
    """Eq. 3.2: the logistic function of the negated, normalised `distance`; 0 where it is NaN."""
    return np.where(np.isnan(distance), 0, expit((midpoint - distance) / width))


def matched_earlier(camera: Ints, track: Ints, matches: Ints) -> Bools:
    """Eq. 3.3: (M, M) whether two detections' 2D identities are in one row of `matches` (P, C)."""
    member = (matches[:, camera] == track) & (track != NO_TRACK)
    together: Bools = member.T @ member
    return together


def fuse(tracking: Bools, geometry: Floats, geometry_weight: float) -> Floats:
    """Eq. 3.4: the weighted root mean square of the two affinities."""
    return np.sqrt((1 - geometry_weight) * tracking + geometry_weight * geometry**2)
