"""Decide who the tracks are, with the whole recording in view."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.fusion.default.offline.activity_hull import ActivityHull
from scrubtrack_operators.fusion.default.offline.coverage import Frames
from scrubtrack_operators.fusion.default.offline.false_tracks import (
    backing_needed,
    find_static_objects,
    has_multiview_support,
    has_single_view_support,
    is_static_object,
)
from scrubtrack_operators.fusion.default.offline.linking import link
from scrubtrack_operators.fusion.default.offline.track_stats import (
    body_size,
    bone_lengths_m,
    pool,
    spread,
)
from scrubtrack_operators.fusion.default.offline.tracklets import Tracklets
from scrubtrack_operators.fusion.default.plausibility import MAX_LIFT_M, MAX_SIZE
from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.anatomy import SHOULDER_HEIGHT_M, rigid_bones_of
from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.model.scene import Scene

NOT_A_PERSON = -1


@dataclass(frozen=True, eq=False)
class TrackedPeople:
    """The people of a recording.

    Attributes:
        of_track: (T,) each track's person, from 0 in order of appearance, or `NOT_A_PERSON`.
        until: (T,) the frame index at which each track ends, or its person's next takes over.
        is_lying: (T,) by track.
        bone_m: (P, B) their rigid bones.
        heights: (P, H) their `count_heights`.
        scatter: their mean `Measurements.scatter`.
    """

    of_track: Ints
    until: Ints
    is_lying: Bools
    bone_m: Floats
    heights: Floats
    scatter: float


def identify(
    tracklets: Tracklets, frames: Frames, scene: Scene, settings: FusionSettings
) -> TrackedPeople:
    """Link `tracklets` into chains, and keep those that are people."""
    usual_m = rigid_bones_of(scene.skeleton)["length_m"]
    candidates = np.flatnonzero(~find_static_objects(tracklets.stats, len(frames)))
    kept = tracklets[candidates]
    chain, chains = link(kept, frames, usual_m, settings)
    stats = kept.stats.pooled(chain, chains)
    first, last = np.full(chains, len(frames)), np.zeros(chains, int)
    np.minimum.at(first, chain, kept.first.frame_index)
    np.maximum.at(last, chain, kept.last.frame_index)

    size, _ = body_size(stats.bones, usual_m)
    height_m = spread(stats.centre)[0][:, 2]
    is_person = (size > settings.min_size) & (size < MAX_SIZE)
    if scene.floor.measured:
        is_person &= height_m < size * SHOULDER_HEIGHT_M + MAX_LIFT_M
    is_person &= ~is_static_object(stats, tracklets.stats)
    needed = backing_needed(stats, first, last, frames, settings.min_presence_s)
    is_confirmed = is_person & has_multiview_support(stats, tracklets.stats, needed)
    room = ActivityHull(kept[is_confirmed[chain]], scene.floor.to_floor(scene.rig.centres))
    is_lifted = has_single_view_support(stats, tracklets.stats, needed, room, len(scene.rig))
    is_person &= is_confirmed | is_lifted

    of_track = np.full(len(tracklets), NOT_A_PERSON)
    of_track[candidates] = np.where(is_person, np.cumsum(is_person) - 1, NOT_A_PERSON)[chain]
    people, (heights,) = stats[is_person], pool(chain, chains, kept.heights)
    return TrackedPeople(
        of_track=of_track,
        until=_until(tracklets, of_track),
        is_lying=tracklets.stats.is_lying,
        bone_m=bone_lengths_m(people.bones, usual_m),
        heights=heights[is_person],
        scatter=float(people.pooled(np.zeros(len(people), int), 1).mean_scatter[0]),
    )


def _until(tracklets: Tracklets, person: Ints) -> Ints:
    until = tracklets.last.frame_index + 1
    order = np.argsort(person, kind="stable")
    goes_on = np.diff(person[order]) == 0
    earlier, later = order[:-1][goes_on], order[1:][goes_on]
    until[earlier] = np.minimum(until[earlier], tracklets.first.frame_index[later])
    return until
