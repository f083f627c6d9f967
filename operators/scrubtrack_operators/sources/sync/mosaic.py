"""The feeds of a mosaic's tiles, which take their pictures from one decoding of it."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from scrubtrack_operators.model.pictures import Pictures
from scrubtrack_operators.model.timeline import Clock
from scrubtrack_operators.sources.sync.feed import Feed
from scrubtrack_operators.sources.video.adjusted import AdjustedClip


def whole_of(feed: Feed) -> Feed:
    """The feed before its tile was cut out. Those of one mosaic are equal."""
    return replace(feed, clip=feed.clip.original) if isinstance(feed.clip, AdjustedClip) else feed


def sharing_decoder(tiles: Sequence[Feed]) -> list[Feed]:
    """The same feeds. They must start from one picture and be read in turn, batch by batch."""
    decoding = _Decoding(whole_of(tiles[0]), [deque() for _ in tiles])
    return [
        _Tile(tile.clip, tile.window, tile.sampling, decoding=decoding, waiting=waiting)
        for tile, waiting in zip(tiles, decoding.queues, strict=True)
    ]


@dataclass
class _Decoding:
    whole: Feed
    queues: list[deque[Pictures]]
    batches: Iterator[Pictures] | None = None

    def advance(self, size: int, threads: int, done: Clock | None) -> bool:
        """Hand the next batch to every tile; false at the end."""
        self.batches = self.batches or self.whole.batches(size, threads, done)
        if batch := next(self.batches, None):
            for queue in self.queues:
                queue.append(batch)
        return batch is not None


@dataclass(frozen=True)
class _Tile(Feed):
    decoding: _Decoding = field(kw_only=True)
    waiting: deque[Pictures] = field(kw_only=True)

    def batches(self, size: int, threads: int, done: Clock | None = None) -> Iterator[Pictures]:
        adjustment = cast(AdjustedClip, self.clip).adjustment
        while self.waiting or self.decoding.advance(size, threads, done):
            whole = self.waiting.popleft()
            yield replace(whole, picture=tuple(map(adjustment.apply, whole.picture)))
