"""People in 3D."""

from dataclasses import dataclass, replace

import numpy as np

from scrubtrack_operators.model.arrays import OMITTED, Floats, Ints, Rows
from scrubtrack_operators.model.skeleton import Skeleton

NO_DETECTION = -1
SIGMAS_FOR_90_PERCENT = 2.5  # the radius that holds 90% of a round Gaussian in three dimensions


@dataclass(frozen=True, eq=False)
class Poses(Rows):
    """One row for each person at each frame, sorted by frame, then by person.

    Attributes:
        frame: (N,) int64.
        time_s: (N,) float64.
        person: (N,) int32, from 0 in order of appearance.
        xyz: (N, J, 3) float32 metres along the calibration's axes; NaN for a joint not located.
        score: (N, J) float32 from 0 to 1; 0 for a joint that was filled in or not located.
        views: (N, J) uint8, the cameras that measured the joint; 0 if filled in or not located.
        detection: (N, C) int16, the `Views.number` of each camera's detection of this person at
            this frame, or `NO_DETECTION`.
        sigma_m: (N, J) float32, the joint's standard error along an axis: 90% of joints lie within
            `SIGMAS_FOR_90_PERCENT` times it of the truth. NaN for a joint not located, and where
            the method gives none.
    """

    frame: Ints
    time_s: Floats
    person: Ints
    xyz: Floats
    score: Floats
    views: Ints
    detection: Ints
    sigma_m: Floats = OMITTED

    def __post_init__(self) -> None:
        if self.sigma_m is OMITTED:
            object.__setattr__(self, "sigma_m", np.full(self.xyz.shape[:2], np.nan, np.float32))

    @classmethod
    def empty(cls, joints: int, cameras: int) -> "Poses":
        return cls(
            frame=np.empty(0, np.int64),
            time_s=np.empty(0, np.float64),
            person=np.empty(0, np.int32),
            xyz=np.empty((0, joints, 3), np.float32),
            score=np.empty((0, joints), np.float32),
            views=np.empty((0, joints), np.uint8),
            detection=np.empty((0, cameras), np.int16),
        )

    def with_spine(self, skeleton: Skeleton) -> "Poses":
        """These poses on `skeleton.with_spine`. They may be on that skeleton already."""
        if self.xyz.shape[1] == len(skeleton.with_spine):
            return self
        xyz, score, views = skeleton.add_spine(self.xyz, self.score, self.views.astype(np.float32))
        # A middle is as unsure as its ends on average, since they mostly err together.
        located_m = np.where(np.isnan(self.xyz[..., :1]), np.nan, self.sigma_m[..., None])
        (sigma_m,) = skeleton.add_spine(located_m)
        counts = views.astype(np.uint8)
        return replace(self, xyz=xyz, score=score, views=counts, sigma_m=sigma_m[..., 0])
