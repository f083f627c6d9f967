"""The camera stage's parts, read back as the input of fusion."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack.inputs import VideoInput
from scrubtrack.output.parts import Part, Parts
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.timeline import Clock
from scrubtrack_operators.sources.aligned import AlignedRecording
from scrubtrack_operators.sources.clocks import join_clocks
from scrubtrack_operators.sources.framing import rescale


@dataclass(frozen=True)
class CameraResults:
    """Every camera's keypoints, in the calibration's pixels.

    Attributes:
        clocks: one for each camera of the rig.
        cpu_s: what the camera stage cost, over all the runs that had a share in it.
    """

    recording: AlignedRecording
    clocks: list[Clock]
    cpu_s: float

    @classmethod
    def read(
        cls, source: VideoInput, parts: Mapping[str, Parts], cameras: tuple[str, ...]
    ) -> "CameraResults":
        chains = {camera: own.chain() for camera, own in parts.items()}
        clocks, cpu_s = [Clock.empty()] * len(cameras), 0.0
        for camera, chain in chains.items():
            if not (chain and chain[-1].last):
                raise FileNotFoundError(f"The keypoints in {parts[camera].folder} are not whole")
            checkpoints = [part.checkpoint() for part in chain]
            clocks[cameras.index(camera)] = Clock.concatenate([each.clock for each in checkpoints])
            cpu_s += sum(each.cpu_s for each in checkpoints)
        timeline = join_clocks(clocks, complete=True)
        detections = _detections(source, chains, cameras)
        return cls(AlignedRecording(timeline, checkpoints[0].skeleton, detections), clocks, cpu_s)


def _detections(
    source: VideoInput, chains: Mapping[str, list[Part]], cameras: tuple[str, ...]
) -> Iterator[Detections]:
    for camera, chain in chains.items():
        for part in chain:
            found = rescale(part.detections(), source.videos[camera].scale)
            yield replace(found, camera=np.full_like(found.camera, cameras.index(camera)))
