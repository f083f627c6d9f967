"""The settings of the default method."""

from pydantic import Field

from scrubtrack_operators.fusion.method import MethodSettings


class FusionSettings(MethodSettings):
    """Thresholds in metres and seconds, so that they hold at any resolution and frame rate.

    Attributes:
        min_confidence: keypoints below this are ignored. Raising it spares wild guesses, and
            leaves hidden joints unlocated.
        noise_m: how far a fully confident keypoint's ray is expected to pass from its joint.
            Raising it forgives a poor calibration, and lets a wrong keypoint pull harder.
        gate_m: how far a detection's rays may pass from a person's joints, on average. Raising it
            holds on to people in noisy views, and confuses those who stand close together.
        min_size: the smallest person, as a share of an average adult. Raising it rejects more
            pictures of people and chance crossings of rays, and then children.
        coast_s: how long an unseen person is looked for where they were heading. Raising it
            bridges longer occlusions, and risks taking up a passer-by instead.
        solo_s: if set, one camera without depth finds nobody, and carries a person for only this
            long. Positions are then surer, and people behind equipment go missing.
        min_presence_s: about how long two cameras must agree on a person; one camera takes
            three times as long. Raising it drops more false tracks, and people who only look in.
        max_absence_s: the longest absence after which a person on their feet keeps their
            identity. Raising it gives fewer identities, on weaker evidence.
        min_link_probability: how sure it must be that two pieces of track are one person. Raising
            it hands fewer identities to the wrong person, and splits more people in two.
        max_gap_s: the longest time between two measurements that is filled in; twice that for
            somebody who was hidden on one spot. Raising it gives fuller tracks, more guessed.
        smoothing_s: the time over which the trunk's measurements are averaged; limbs take less.
            Raising it steadies the poses and blunts quick movements. 0 turns smoothing off.
    """

    min_confidence: float = Field(0.1, ge=0, lt=1)
    noise_m: float = Field(0.03, ge=0.002, le=0.2)
    gate_m: float = Field(0.17, ge=0.02, le=1)
    min_size: float = Field(0.4, ge=0.1, le=1)
    coast_s: float = Field(0.45, ge=0, le=5)
    solo_s: float | None = Field(None, ge=0, le=600)
    min_presence_s: float = Field(1.5, ge=0, le=60)
    max_absence_s: float = Field(10.0, ge=0, le=120)
    min_link_probability: float = Field(0.7, gt=0.5, le=1)
    max_gap_s: float = Field(2.5, ge=0, le=10)
    smoothing_s: float = Field(0.1, ge=0, le=2)

    @property
    def lifts(self) -> bool:
        return self.solo_s is None
