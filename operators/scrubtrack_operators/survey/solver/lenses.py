"""What is assumed of the lenses, and whether the people bear that out."""

from dataclasses import replace

import numpy as np

from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.solver.adjustment import Prior, Spread, difference
from scrubtrack_operators.survey.solver.refinement import MATCHING_M, refine

# People hardly tell the principal point. Its spread is that of real lenses, so that the stated
# uncertainty of a camera's rotation, which makes up for it, is the true one.
UNKNOWN_LENS = Spread(zoom=0.4, principal=0.014, barrel=0.12, barrel_edge=0.03)

_USUAL_FOCAL = 0.65  # times the picture's longer side: 75° across
_USUAL_BARREL = -0.06
_NEAR = Spread(zoom=0.03, principal=UNKNOWN_LENS.principal).array()
_FREE = Spread(zoom=0.4, principal=0.15).array()
_MAX_CHI_SQUARE = 8.0  # for each camera. Sound real rigs reach 5, and 10 or more at a wrong size
_OVERSHOOT, _MAX_OUTSIDE = 1.06, 0.05  # networks place some joints beyond the picture's edge


def usual_lens(camera: Camera) -> Camera:
    """`camera` with a first guess at its lens."""
    (width, height), focal_px = camera.size, _USUAL_FOCAL * max(camera.size)
    matrix = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
    distortions = np.array([_USUAL_BARREL, _USUAL_BARREL**2, 0, 0, 0])
    return replace(camera, matrix=matrix, distortions=distortions, fisheye=False)


def overflowing(seen: CameraConsensus) -> Camera | None:
    """The first camera that has many keypoints outside its pictures."""
    for camera, own in zip(seen.cameras, seen.people, strict=True):
        is_outside = (own.xy > np.multiply(camera.size, _OVERSHOOT)).any(axis=2)
        if is_outside.sum() > _MAX_OUTSIDE * np.isfinite(own.xy[..., 0]).sum():
            return camera
    return None


def suits_lenses(solved: CameraConsensus, prior: Prior) -> bool:
    """Whether focal lengths and principal points, once set free, stay about as `prior` has them.

    The poses can make up for much of a wrong lens or size. The rays then meet, in a warped room.
    """
    freed = replace(prior, spread=np.maximum(prior.spread, _FREE))
    adjusted = refine(solved, freed, [MATCHING_M]).adjusted
    tested = np.outer(np.isin(np.arange(len(prior.cameras)), solved.active), _FREE > 0)
    apart = np.array([*map(difference, adjusted.cameras, prior.cameras)])[tested]
    covariance = adjusted.covariance[np.ix_(tested.ravel(), tested.ravel())]
    covariance += np.diag(np.maximum(prior.spread, _NEAR)[tested] ** 2)
    return bool(apart @ np.linalg.solve(covariance, apart) < _MAX_CHI_SQUARE * len(solved.active))
