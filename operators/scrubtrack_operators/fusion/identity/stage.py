"""The identity stage: a method's poses go in, and come out with `person` meaning one human."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from scrubtrack_operators.fusion.identity.change_points import keep_doubtful_cuts
from scrubtrack_operators.fusion.identity.cuts import CutFinder
from scrubtrack_operators.fusion.identity.decision import decide, draw_answers
from scrubtrack_operators.fusion.identity.duplicates import find_duplicates
from scrubtrack_operators.fusion.identity.fixtures import find_garments, find_recurring_glimpses
from scrubtrack_operators.fusion.identity.fragments import (
    Fragments,
    cut_into_parts,
    join_uncut,
    without_outliers,
)
from scrubtrack_operators.fusion.identity.likeness import place_counts, with_lasting_errors
from scrubtrack_operators.fusion.identity.minute import MINUTE_S, Minute, runs
from scrubtrack_operators.fusion.identity.reflections import ReflectionFinder
from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.identity.strays import find_strays
from scrubtrack_operators.fusion.identity.visits import NO_PERSON, Visits, find_visits
from scrubtrack_operators.model.arrays import Ints
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Scene
from scrubtrack_operators.model.spool import Spool

_STILLS_S = 10.0  # where most frames are further apart, nothing bears a link out


class Identifier:
    """Takes all poses of one recording, and then decides. The size of the batches doesn't matter.

    The poses wait on disk. Memory holds a row for each fragment of track, and nothing is kept for
    another recording. Unless the settings have it `enabled`, it only finds the visits.

    Attributes:
        visits: complete once `finish` has been called.
    """

    def __init__(self, scene: Scene, settings: IdentitySettings, has_depth: bool = False) -> None:
        """With `has_depth`, one camera is enough to measure a body."""
        self._scene = scene
        self._settings = settings
        self._has_depth = has_depth
        self._is_enabled = settings.enabled is not False
        self._cuts = CutFinder()
        self._reflections = ReflectionFinder(scene)
        self._waiting: list[Poses] = []
        self._parts: list[Fragments] = []
        self._spool = Spool(Poses.empty(len(scene.skeleton), len(scene.rig)))
        self._last_s = -np.inf
        self._short_steps = self._long_steps = 0
        self.visits = Visits.empty()

    def step(self, poses: Poses) -> None:
        """Take the next poses, on the scene's skeleton or on its `with_spine`."""
        for start, stop in runs(poses.time_s // MINUTE_S):
            if self._waiting and self._last_s // MINUTE_S != poses.time_s[start] // MINUTE_S:
                self._spool.add(len(self._parts), self._summarise())
            self._waiting.append(poses[start:stop])
            steps_s = np.diff(poses.time_s[start:stop], prepend=self._last_s)
            self._long_steps += int((steps_s > _STILLS_S).sum())
            self._short_steps += int(((steps_s > 0) & (steps_s <= _STILLS_S)).sum())
            self._last_s = poses.time_s[stop - 1]

    def finish(self) -> Iterator[Poses]:
        """Decide, and give the people's poses in order, a minute at a time."""
        if not self._waiting:
            return iter(())
        last = self._summarise()
        person = self._people(Fragments.concatenate(self._parts))
        *earlier, latest = np.split(person, np.cumsum([len(own) for own in self._parts])[:-1])
        spooled = (_relabel(self._spool.get(key), own) for key, own in enumerate(earlier))
        return filter(len, chain(spooled, [_relabel(last, latest)]))

    @property
    def _is_stills(self) -> bool:
        return self._short_steps < self._long_steps

    def _summarise(self) -> Poses:
        """Note the waiting minute's fragments, and give its poses with those as their `person`."""
        poses, skeleton = Poses.concatenate(self._waiting), self._scene.skeleton
        self._waiting = []
        skeleton = skeleton.with_spine if poses.xyz.shape[1] > len(skeleton) else skeleton
        minute = Minute(poses, skeleton, self._scene.floor, self._has_depth)
        if self._is_enabled:
            minute = minute.without(find_duplicates(minute))
            self._reflections.step(minute)
        parts, part = cut_into_parts(minute, self._cuts.step(minute))
        self._parts.append(parts)
        return replace(minute.poses, person=part)

    def _people(self, parts: Fragments) -> Ints:
        """Each part's person, from 0 in order of appearance, or `NO_PERSON`."""
        fragments, fragment = join_uncut(parts)
        if not self._is_enabled:
            self.visits = find_visits(fragments, fragments.track, None)
            return parts.track
        is_real = ~np.isin(parts.track, self._reflections.tracks())
        is_real &= ~find_garments(parts, fragment, self._settings.max_still_s)
        if not self._is_stills:  # or nobody could be seen to walk there
            is_real &= ~find_recurring_glimpses(parts, self._settings.max_still_s)
        person = np.full(len(parts), NO_PERSON, np.int32)
        if is_real.any():
            person[is_real] = self._link(parts[is_real])
        return person

    def _link(self, parts: Fragments) -> Ints:
        """The same for the parts of what may be people."""
        parts = with_lasting_errors(without_outliers(keep_doubtful_cuts(parts)))
        fragments, fragment = join_uncut(parts)
        if self._is_stills:
            return self._number(fragments, fragments.track, None)[fragment]
        use_place = self._settings.use_place
        places = place_counts(parts, fragment, fragments.track) if use_place else None
        answers = draw_answers(fragments, places)
        person = decide(fragments, answers, self._settings.min_probability)
        kept = ~find_strays(fragments, person)
        person[kept] = self._number(fragments[kept], person[kept], answers[:, kept])
        return np.where(kept, person, NO_PERSON)[fragment]

    def _number(self, fragments: Fragments, person: Ints, answers: Ints | None) -> Ints:
        """Number the people in order of appearance, and note their visits."""
        _, first, person = np.unique(person, return_index=True, return_inverse=True)
        person = np.argsort(np.argsort(first))[person]
        self.visits = find_visits(fragments, person, answers)
        return person


def _relabel(poses: Poses, person_of_part: Ints) -> Poses:
    """The poses of people. Where two of one person's tracks overlap, the better seen is kept."""
    person = person_of_part[poses.person]
    poses = replace(poses, person=person)
    key = (poses.frame - poses.frame[0]) * (person.max() + 2) + person
    if (np.diff(key) > 0).all() and person.min() != NO_PERSON:
        return poses
    order = np.lexsort((-poses.views.sum(axis=1, dtype=np.int64), key))
    is_first = np.diff(key[order], prepend=NO_PERSON - 1) > 0
    return poses[order[is_first & (person[order] != NO_PERSON)]]
