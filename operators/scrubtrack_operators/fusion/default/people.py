"""Decide who the tracks are, with the whole recording in view."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.fusion.default.coverage import Frames
from scrubtrack_operators.fusion.default.ghosts import are_people, find_fixtures, mean_scatter
from scrubtrack_operators.fusion.default.linking import Linker
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.fusion.default.tracklets import Tracklets
from scrubtrack_operators.model.arrays import Floats, Ints

GHOST = -1


@dataclass(frozen=True, eq=False)
class People:
    """The people of a recording.

    Attributes:
        of_track: (T,) each track's person, from 0 in order of appearance, or `GHOST`.
        bone_m: (P, B) their rigid bones.
        scatter: their mean `Measurements.scatter`.
    """

    of_track: Ints
    bone_m: Floats
    scatter: float


def identify(
    tracklets: Tracklets, frames: Frames, usual_m: Floats, settings: FusionSettings
) -> People:
    """Link `tracklets` into people, whose rigid bones are `usual_m` long on average."""
    moving = np.flatnonzero(~find_fixtures(tracklets))
    kept = tracklets[moving]
    chain, chains = Linker(kept, frames, usual_m).link(settings)
    tallies = kept.tallies.pooled(chain, chains)
    first, last = np.full(chains, len(frames)), np.zeros(chains, int)
    np.minimum.at(first, chain, kept.first.slot)
    np.maximum.at(last, chain, kept.last.slot)
    real = are_people(tallies, first, last, frames, usual_m, settings)
    of_track = np.full(len(tracklets), GHOST)
    of_track[moving] = np.where(real, np.cumsum(real) - 1, GHOST)[chain]
    scatter = mean_scatter(tallies.scatter[real].sum(axis=0))
    return People(of_track, tallies[real].bone_m(usual_m), float(scatter))
