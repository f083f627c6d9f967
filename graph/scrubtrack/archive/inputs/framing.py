"""Fit each camera's clips to its calibration: their shape, and which way up they stand."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from scrubtrack.archive.inputs.cameras import stand_in_rig
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.sources.settings import InputSettings
from scrubtrack_operators.sources.sync.camera_timeline import CameraTimeline
from scrubtrack_operators.sources.video.adjusted import AdjustedClip, Adjustment
from scrubtrack_operators.sources.video.clip import Clip
from scrubtrack_operators.sources.video.framing import Framing, framings, most_level
from scrubtrack_operators.sources.video.shape import Shaping
from scrubtrack_operators.sources.video.upright import mounting_turns


@dataclass(frozen=True)
class ClipFitter:
    """For the cameras of the recording called `name`. What it assumes goes into `notes`."""

    name: object
    timelines: Mapping[str, CameraTimeline]
    calibrated: Rig | None
    settings: InputSettings
    notes: list[str]

    @cached_property
    def rig(self) -> Rig:
        """Without a calibration, each camera has the size of its first upright picture."""
        if self.calibrated:
            return self.calibrated
        firsts = {camera: own.first_clip for camera, own in self.timelines.items()}
        sizes = {
            camera: AdjustedClip(clip, self.adjustment(camera, clip, f"{self.name}/{camera}")).size
            for camera, clip in firsts.items()
        }
        return stand_in_rig(sizes, self.name)

    def adjustment(self, camera: str, clip: Clip, location: object) -> Adjustment:
        size = self.calibrated[camera].size if self.calibrated else None
        shaping = Shaping(camera, self.settings.of(camera), size, self._turns.get(camera, 0))
        return shaping.adjustment(clip, location, self.notes)

    def framing(self, camera: str, adjusted: Clip, location: object) -> Framing:
        upright = self.settings.of(camera).calibrated_upright
        if not self.calibrated or self._turns.get(camera):
            upright = not self.calibrated
        choices = framings(adjusted, self.rig[camera], location, upright)
        if len(choices) == 1:
            return choices[0]
        level = [own for own in self._untagged if not self._turns.get(own.name)]
        filming = [own for own in level if own.name in self.timelines]
        framing = most_level(choices, self.rig[camera], filming)
        how, otherwise = ("as they are stored", "true") if framing.turns else ("upright", "false")
        self.notes.append(
            f"{camera} is turned by a rotation tag or a setting, and is taken to have been "
            f"calibrated on its pictures {how}. If it was not, set calibrated_upright = "
            f"{otherwise} in [input.cameras.{camera}]."
        )
        return framing

    @cached_property
    def _untagged(self) -> list[Camera]:
        """The calibrated cameras whose pictures neither a tag nor a setting turns."""
        tagged = {
            n for n, own in self.timelines.items() if any(c.turns for c in own.clips.values())
        }
        return [
            camera
            for camera in self.calibrated or ()
            if camera.name not in tagged and not self.settings.of(camera.name).turn
        ]

    @cached_property
    def _turns(self) -> dict[str, int]:
        pairs = zip(self._untagged, mounting_turns(self._untagged), strict=True)
        return {own.name: turns for own, turns in pairs if self.settings.of(own.name).turn is None}
