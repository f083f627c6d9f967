"""Which pictures of a recording go through the networks, and the keys of their results."""

from collections.abc import Iterator

from scrubtrack.archive.inputs.video import CameraClip, VideoInput
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.folder import CameraWork
from scrubtrack.store.manifest import Models
from scrubtrack_operators.model.timeline import Window
from scrubtrack_operators.perception.settings import PerceptionSettings
from scrubtrack_operators.sources.sync.feed import Feed, Sampling

# Raised when a release finds other keypoints in the same video with the same models. Unlike the
# version, which only makes fusion run again, it costs users their whole GPU time.
_CAMERA_STAGE_REVISION = 1


def camera_work(
    source: VideoInput, perception: PerceptionSettings, models: Models, window: Window
) -> dict[str, CameraWork]:
    """By the name of each clip that the window reaches. Only sampling keys it by its place."""
    how = (_CAMERA_STAGE_REVISION, models.detector.digest, models.pose.digest, perception.decisive)
    return {
        own.name: CameraWork(
            key=fingerprint(own.content, how, feed.window, feed.sampling), frames=feed.frames
        )
        for own, feed in feeds(source, window, perception.fps)
    }


def feeds(
    source: VideoInput, window: Window, fps: float | None
) -> Iterator[tuple[CameraClip, Feed]]:
    """Sampling takes every so many of the fastest camera's pictures, so that steps are even."""
    fastest = max(own.clip.fps / own.placement.stretch for own in source.clips)
    every = round(fastest / fps) if fps else 1
    for own in source.clips:
        if part := own.placement.window(window, own.clip.duration_s):
            sampling = Sampling.of(own.clip, own.placement, every / fastest) if every > 1 else None
            yield own, Feed(own.clip, part, sampling)
