"""The camera stage for the tiles of a mosaic, which is decoded once for them all."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from scrubtrack.stages.camera import CameraTask
from scrubtrack.stages.task import WorkerContext
from scrubtrack_operators.sources.sync.feed import Feed
from scrubtrack_operators.sources.sync.mosaic import sharing_decoder, whole_of


@dataclass(frozen=True, kw_only=True)
class MosaicTask(CameraTask):
    """Each of `tiles` keeps its own parts. The other fields are those of the first."""

    tiles: tuple[CameraTask, ...]

    @property
    def frames(self) -> int:
        return sum(tile.frames for tile in self.tiles)

    def steps(self, context: WorkerContext) -> Iterator[int]:
        # A fault between two tiles' checkpoints leaves them at different pictures.
        by_start, done = defaultdict(list), {}
        for tile in self.tiles:
            chain = tile.parts.chain()
            done[tile.parts] = chain[-1].stop if chain else 0
            if not (chain and chain[-1].last):
                by_start[done[tile.parts]].append(tile)
        for tiles in by_start.values():
            feeds = sharing_decoder([tile.feed for tile in tiles])
            runs = [
                replace(t, feed=feed).steps(context) for t, feed in zip(tiles, feeds, strict=True)
            ]
            for counts in zip_longest(*runs):
                done |= {t.parts: count for t, count in zip(tiles, counts, strict=True) if count}
                yield sum(done.values())


def with_mosaics_joined(tasks: Iterable[CameraTask]) -> tuple[CameraTask, ...]:
    """`tasks`, with one in place of those that would decode the same pictures."""
    groups: dict[Feed, list[CameraTask]] = defaultdict(list)
    for task in tasks:
        groups[whole_of(task.feed)].append(task)
    return tuple(_joined(tiles) if len(tiles) > 1 else tiles[0] for tiles in groups.values())


def _joined(tiles: list[CameraTask]) -> MosaicTask:
    first = replace(tiles[0], frames_done=sum(tile.frames_done for tile in tiles))
    return MosaicTask(**vars(first), tiles=tuple(tiles))
