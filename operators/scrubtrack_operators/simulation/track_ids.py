"""2D identities as a box tracker gives them: they break, and now and then change hands."""

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.simulation.noise import CorrelatedNoise
from scrubtrack_operators.simulation.room import Faults

_MEMORY_S = 1.5
_LONGEST_STEP_M = 0.5
_OVERLAP_M = 0.35


class SimulatedTrackIds:
    """The identities of one camera's S bodies, over consecutive pieces of a recording."""

    def __init__(self, bodies: int, faults: Faults, noise: CorrelatedNoise) -> None:
        self._faults = faults
        self._noise = noise
        self._issued = 0
        self._track = np.zeros(bodies, np.int64)
        self._last_seen = np.full(bodies, -np.inf)

    def step(self, frame: Ints, detected: Bools, centre: Floats, px_per_m: Floats) -> Ints:
        """(F, S) the identities where `detected`, for boxes around `centre` (F, S, 2)."""
        place = centre[..., 0] + 1j * centre[..., 1]
        moved_m = np.abs(np.diff(place, axis=0, prepend=place[:1])) / px_per_m
        breaks = self._noise.events(detected.shape, self._faults.track_breaks_per_s)
        starts = detected & (
            self._forgotten(frame, detected) | breaks | (moved_m > _LONGEST_STEP_M)
        )

        apart_m = np.abs(place[:, :, None] - place[:, None]) / px_per_m[..., None]
        overlap = np.triu(detected[:, :, None] & detected[:, None] & (apart_m < _OVERLAP_M), 1)
        jumps = overlap & self._noise.events(overlap.shape, self._faults.track_jumps_per_s)

        track = np.tile(self._track, (len(frame), 1))
        for frame_index in np.flatnonzero(starts.any(axis=1) | jumps.any(axis=(1, 2))):
            self._track[starts[frame_index]] = self.issue(int(starts[frame_index].sum()))
            for pair in np.argwhere(jumps[frame_index]):
                self._track[pair] = self._track[pair[::-1]]
            track[frame_index:] = self._track
        return track

    def issue(self, count: int) -> Ints:
        """Identities that were never used."""
        self._issued += count
        return np.arange(self._issued - count, self._issued)

    def _forgotten(self, frame: Ints, detected: Bools) -> Bools:
        """(F, S) whether a body has been out of sight for too long to be known again."""
        seen = np.vstack([self._last_seen, np.where(detected, frame[:, None], -np.inf)])
        last_seen = np.maximum.accumulate(seen)
        self._last_seen = last_seen[-1]
        missed = frame[:, None] - last_seen[:-1] - 1
        return np.asarray(missed > _MEMORY_S * self._noise.fps)
