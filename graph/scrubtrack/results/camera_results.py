"""The camera stage's parts, read back as the input of fusion."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scrubtrack.archive.inputs.video import CameraClip, VideoInput
from scrubtrack.store.parts import Part, Parts
from scrubtrack_operators.model.detections import NO_TRACK, Detections
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.model.timeline import Clock
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.sources.sync.clocks import join_videos


@dataclass(frozen=True)
class ClipResult:
    """A clip's results.

    Attributes:
        first_frame: the camera's number for the clip's picture 0.
        clock: in the clip's own numbers and times.
    """

    source: CameraClip
    chain: Sequence[Part]
    first_frame: int
    clock: Clock


@dataclass(frozen=True)
class CameraResults:
    """Every camera's keypoints, in the calibration's pixels and on the recording's clock.

    Attributes:
        takes: for each camera of the rig, in order of time.
        cpu_s: what the camera stage cost, over all the runs that had a share in it.
    """

    recording: AlignedRecording
    clip_results: list[list[ClipResult]]
    cpu_s: float

    @classmethod
    def read(
        cls, source: VideoInput, parts: Mapping[str, Parts], cameras: tuple[str, ...]
    ) -> "CameraResults":
        """`parts` are by the names of the clips, and lack those outside a partial run."""
        clip_results: list[list[ClipResult]] = [[] for _ in cameras]
        next_frame = dict.fromkeys(cameras, 0)
        skeleton, cpu_s = COCO_17, 0.0
        for own in source.clips:
            count = round(own.clip.duration_s * own.clip.fps)
            if own.name in parts:
                chain = _whole_chain(parts[own.name])
                checkpoints = [part.checkpoint() for part in chain]
                clock = Clock.concatenate([each.clock for each in checkpoints])
                result = ClipResult(own, chain, next_frame[own.camera], clock)
                clip_results[cameras.index(own.camera)].append(result)
                count = max(count, int(clock.frame.max(initial=-1)) + 1)
                skeleton = checkpoints[0].skeleton
                cpu_s += sum(each.cpu_s for each in checkpoints)
            next_frame[own.camera] += count
        origin_s = min(summary.start_s for summary in source.summaries)
        timeline = join_videos([_clock(own) for own in clip_results], origin_s)
        detections = (rows for i, own in enumerate(clip_results) for rows in _detections(i, own))
        return cls(AlignedRecording(timeline, skeleton, detections), clip_results, cpu_s)

    def find(self, camera: int, camera_frame: int) -> tuple[CameraClip, float]:
        """The clip that holds a picture of the timeline, and the picture's time within it."""
        result = [each for each in self.clip_results[camera] if each.first_frame <= camera_frame][
            -1
        ]
        row = np.searchsorted(result.clock.frame, camera_frame - result.first_frame)
        return result.source, float(result.clock.time_s[row])


def _whole_chain(parts: Parts) -> list[Part]:
    chain = parts.chain()
    if not (chain and chain[-1].last):
        raise FileNotFoundError(f"The keypoints in {parts.folder} are not whole")
    return chain


def _clock(clip_results: Sequence[ClipResult]) -> Clock:
    """One camera's pictures. Where segments overlap, the earlier one's are kept."""
    clocks, free_from_s = [Clock.empty()], -np.inf
    for result in clip_results:
        placement = result.source.placement
        time_s = placement.times_s(result.clock.time_s)
        clock = replace(result.clock, frame=result.first_frame + result.clock.frame, time_s=time_s)
        clocks.append(clock[time_s > free_from_s])
        half_frame_s = placement.stretch / result.source.clip.fps / 2
        free_from_s = (time_s + half_frame_s).max(initial=free_from_s)
    return Clock.concatenate(clocks)


def _detections(camera: int, clip_results: Sequence[ClipResult]) -> Iterator[Detections]:
    """Each clip's tracks count from 0, so they are numbered on from the clip before."""
    next_track = 0
    for result in clip_results:
        first_track = next_track
        for part in result.chain:
            found = result.source.framing.to_calibration(part.detections())
            track = np.where(found.track == NO_TRACK, NO_TRACK, first_track + found.track)
            next_track = max(next_track, int(track.max(initial=NO_TRACK)) + 1)
            frame = result.first_frame + found.frame
            yield replace(
                found, camera=np.full_like(found.camera, camera), frame=frame, track=track
            )
