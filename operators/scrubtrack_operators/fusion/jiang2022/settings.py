"""The thesis's comparisons, and the constants that it leaves open."""

from typing import Literal

from pydantic import Field

from scrubtrack_operators.fusion.method import MethodSettings


class Jiang2022Settings(MethodSettings):
    """The defaults of the four choices are the thesis's own. docs/thesis.md explains the numbers.

    Attributes:
        matching: what tells that detections in two cameras are one person (Table 4.9).
        views: which of a person's detections are triangulated (Table 4.11).
        triangulation: `l2` refines the linear solution by reprojection error (Table 4.4).
        tracking: what tells that poses in two frames are one person (Table 4.10).
        min_confidence: joints below it count as not found. Raising it trades coverage for accuracy.
        epipolar_midpoint_deg: the epipolar distance at which geometric affinity is one half.
            Raise it for a poor calibration; people who stand close are then confused more often.
        epipolar_width_deg: the change of distance that moves that affinity's logit by one.
        epipolar_gate_deg: beyond this distance an earlier match counts for nothing. Raising it
            bridges bad poses, and lets mistakes last longer.
        appearance_midpoint: the distance between unit embeddings at which affinity is one half.
        appearance_width: the change of that distance that moves its affinity's logit by one.
        geometry_weight: w_g of Eq. 3.4. The rest of the weight goes to the earlier match.
        min_affinity: α, the affinity below which a match costs more than it gains.
        reach_m: th_3D of Eq. 3.9, the step beyond which position speaks against an identity.
        identity_weight: w_t of Eq. 3.10. Only its ratio to w_3D matters, so w_3D is 1.
        identity_damping: b of Eq. 3.10. Raising it trusts 2D identities less when views are few.
        min_track_affinity: the B of Eq. 3.8 that a pose must exceed to inherit an identity.
        memory_s: how long a missing person's identity is kept. Raising it bridges longer
            absences, and gives more newcomers the identity of somebody who left.
    """

    matching: Literal["geometry+tracking", "geometry", "appearance", "geometry+appearance"] = (
        "geometry+tracking"
    )
    views: Literal["top3", "all"] = "top3"
    triangulation: Literal["linear", "l2"] = "linear"
    tracking: Literal["geometry+identity", "geometry", "identity"] = "geometry+identity"

    min_confidence: float = Field(0.3, ge=0, le=1)
    epipolar_midpoint_deg: float = Field(2.0, gt=0, le=45)
    epipolar_width_deg: float = Field(0.5, ge=0.01, le=45)
    epipolar_gate_deg: float = Field(4.0, gt=0, le=45)
    appearance_midpoint: float = Field(0.7, gt=0, le=2)
    appearance_width: float = Field(0.05, ge=0.001, le=2)
    geometry_weight: float = Field(0.7, gt=0, le=1)
    min_affinity: float = Field(0.4, gt=0, lt=1)

    reach_m: float = Field(1.0, ge=0.01, le=100)
    identity_weight: float = Field(2.0, gt=0, le=100)
    identity_damping: float = Field(1.0, gt=0, le=100)
    min_track_affinity: float = Field(0.0, ge=0, le=100)
    memory_s: float = Field(5.0, gt=0, le=3600)

    @property
    def needs_appearance(self) -> bool:
        return "appearance" in self.matching

    @property
    def needs_identities(self) -> bool:
        """Whether the method reads 2D identities."""
        return "tracking" in self.matching or "identity" in self.tracking
