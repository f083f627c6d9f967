"""Decide who the tracks are, with the whole recording in view."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.fusion.default.offline.false_tracks import (
    find_static_objects,
    has_multiview_support,
    is_static_object,
)
from scrubtrack_operators.fusion.default.offline.linking import link
from scrubtrack_operators.fusion.default.offline.track_stats import (
    body_size,
    bone_lengths_m,
    spread,
)
from scrubtrack_operators.fusion.default.offline.tracklets import Tracklets
from scrubtrack_operators.fusion.default.plausibility import MAX_LIFT_M, MAX_SIZE
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.anatomy import SHOULDER_HEIGHT_M, rigid_bones_of
from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.scene import Scene

NOT_A_PERSON = -1
_UNCONFIRMED_S = 2.0


@dataclass(frozen=True, eq=False)
class TrackedPeople:
    """The people of a recording.

    Attributes:
        of_track: (T,) each track's person, from 0 in order of appearance, or `NOT_A_PERSON`.
        until_s: (T,) the time from which each track's measurements are no longer believed.
        bone_m: (P, B) their rigid bones.
        scatter: their mean `Measurements.scatter`.
    """

    of_track: Ints
    until_s: Floats
    bone_m: Floats
    scatter: float


def identify(
    tracklets: Tracklets, frames: Frames, scene: Scene, settings: FusionSettings
) -> TrackedPeople:
    """Link `tracklets` into chains, and keep those that are people."""
    usual_m = rigid_bones_of(scene.skeleton)["length_m"]
    candidates = np.flatnonzero(~find_static_objects(tracklets.stats))
    kept = tracklets[candidates]
    chain, chains = link(kept, frames, usual_m, settings)
    stats = kept.stats.pooled(chain, chains)
    first, last = np.full(chains, len(frames)), np.zeros(chains, int)
    np.minimum.at(first, chain, kept.first.frame_index)
    np.maximum.at(last, chain, kept.last.frame_index)

    size, _ = body_size(stats.bones, usual_m)
    is_person = (size > settings.min_size) & (size < MAX_SIZE)
    if scene.floor.measured:
        centre, _, _ = spread(stats.centre)
        is_person &= centre[:, 2] < size * SHOULDER_HEIGHT_M + MAX_LIFT_M
    is_person &= has_multiview_support(stats, first, last, frames, settings.min_presence_s)
    is_person &= ~is_static_object(stats, tracklets.stats)

    of_track = np.full(len(tracklets), NOT_A_PERSON)
    of_track[candidates] = np.where(is_person, np.cumsum(is_person) - 1, NOT_A_PERSON)[chain]
    people = stats[is_person]
    return TrackedPeople(
        of_track=of_track,
        until_s=_until_s(tracklets, of_track, frames),
        bone_m=bone_lengths_m(people.bones, usual_m),
        scatter=float(people.pooled(np.zeros(len(people), int), 1).mean_scatter[0]),
    )


def _until_s(tracklets: Tracklets, person: Ints, frames: Frames) -> Floats:
    """A lone camera is believed for a little while after the last frame that two agreed on."""
    until_s = frames.time_s[tracklets.last.frame_index] + _UNCONFIRMED_S
    order = np.argsort(person, kind="stable")
    goes_on = np.diff(person[order]) == 0
    earlier, later = order[:-1][goes_on], order[1:][goes_on]
    until_s[earlier] = np.minimum(
        until_s[earlier], frames.time_s[tracklets.first.frame_index[later]]
    )
    return until_s
