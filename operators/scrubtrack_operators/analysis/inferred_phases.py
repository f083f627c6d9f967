"""Phases that the tracks show plainly, for recordings that have no log."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from scrubtrack_operators.analysis.hysteresis import bridged, runs
from scrubtrack_operators.analysis.patient import PATIENT, WITHIN_REACH_M
from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.positions import Positions
from scrubtrack_operators.analysis.posture import Posture, reclines
from scrubtrack_operators.analysis.roles import OTHER_STAFF, Role
from scrubtrack_operators.analysis.seconds import Seconds
from scrubtrack_operators.analysis.spelling import plain
from scrubtrack_operators.analysis.tracks import Tracks, slices_between
from scrubtrack_operators.model.arrays import Bools, Floats, Ints

NAMES = ("turnover", "patient in", "patient on the table", "operator at the table", "patient out")
_TURNOVER, _IN, _ON_TABLE, _OPERATOR, _OUT = range(len(NAMES))
_UNKNOWN = -1

# A shorter rest, or a shorter stand at the table, is by the way.
_LEAST_S = 10
# A patient who is lost for no longer is still on their way, and an operator still at work.
_LOST_S = 30
_STEPPED_AWAY_S = 120
# A patient who is seen this far from where they lay has left the table.
_OFF_TABLE_M = 1.5


def infer_phases(
    positions: Positions,
    poses: Tracks,
    seconds: Seconds,
    roles: Mapping[int, Role],
    operators: tuple[str, ...],
) -> tuple[Phase, ...]:
    """Phases that follow each other without overlap. Without a patient there are none.

    A patient who is lost on the table, as under drapes, has not left. So turnover is marked only
    before one who was seen to come, and after one who was seen to go.
    """
    patients = [person for person, role in roles.items() if plain(role.name) == PATIENT]
    rows = np.isin(positions.person, patients) & seconds.shows_movement[positions.second]
    patient, place = positions[rows], np.full((len(seconds), 2), np.nan)
    place[patient.second] = patient.place
    resting = np.zeros(len(seconds), bool)
    is_down = np.isin(patient.posture, (Posture.LYING, Posture.LOW)) | reclines(poses[rows])
    resting[patient.second[is_down & patient.is_still]] = True
    is_empty = seconds.is_watched & (np.bincount(positions.second, minlength=len(seconds)) == 0)

    stays = _stays_on_table(resting, place, is_empty)
    label = np.full(len(seconds), _UNKNOWN)
    present = bridged(np.isfinite(place[:, 0]), _LOST_S)
    for before, after in pairwise([None, *stays, None] if stays else []):
        _label_between(label, before, after, present, place)
    for stay in stays:
        label[stay] = _ON_TABLE
        at_table = _operator_at(positions[~rows], stay, _middle(place[stay]), roles, operators)
        label[stay][at_table] = _OPERATOR
    return tuple(
        Phase(
            phase=NAMES[label[run.start]],
            start_s=seconds.time_s[run.start],
            end_s=seconds.time_s[run.stop - 1] + 1,
            inferred=True,
        )
        for run in slices_between(np.diff(label, prepend=_UNKNOWN) != 0)
        if label[run.start] != _UNKNOWN
    )


def _stays_on_table(resting: Bools, place: Floats, is_empty: Bools) -> list[slice]:
    """Rests are one stay unless, between them, the patient was elsewhere or the room was empty."""
    stays: list[slice] = []
    for rest in runs(bridged(resting, 2)):
        if stays:
            last = stays[-1]
            left = _is_away(place[last.stop : rest.stop], _middle(place[last]))
            if not left and is_empty[last.stop : rest.start].sum() < _LOST_S:
                stays[-1] = slice(last.start, rest.stop)
                continue
        if rest.stop - rest.start >= min(_LEAST_S, len(resting) / 2):
            stays.append(rest)
    return stays


def _label_between(
    label: Ints, before: slice | None, after: slice | None, present: Bools, place: Floats
) -> None:
    """Fill in `label` from one stay on the table to the next. None is an end of the recording."""
    gap = slice(before.stop if before else 0, after.start if after else len(label))
    absent = gap.start + np.flatnonzero(~present[gap])
    if not len(absent):
        label[gap] = _OUT if after is None else _IN
        return
    going, coming = slice(gap.start, absent[0]), slice(absent[-1] + 1, gap.stop)
    went = before is not None and _is_away(place[going], _middle(place[before]))
    came = after is not None and _is_away(place[coming], _middle(place[after]))
    if (went or before is None) and (came or after is None):
        label[gap] = _TURNOVER
    if before:
        label[going] = _OUT if went else _ON_TABLE
    if after:
        label[coming] = _IN if came else _ON_TABLE


def _operator_at(
    staff: Positions,
    stay: slice,
    table: Floats,
    roles: Mapping[int, Role],
    operators: tuple[str, ...],
) -> Bools:
    """For each second of `stay`: whether an operator is at the table.

    Where nobody has an operator's role, whoever stands there longest serves, with their reliefs.
    """
    near = np.linalg.norm(staff.place - table, axis=1) < WITHIN_REACH_M
    during = (stay.start <= staff.second) & (staff.second < stay.stop)
    there = staff[near & during & staff.is_still]
    at_table = np.zeros(stay.stop - stay.start, bool)
    if not len(there):
        return at_table
    names = {person: plain(role.name) for person, role in roles.items()}
    wanted = set(map(plain, operators))
    if wanted.isdisjoint(names.values()):
        longest = int(np.bincount(there.person).argmax())
        if names.get(longest, OTHER_STAFF) == OTHER_STAFF:
            names[longest] = ""
        wanted = {names[longest]}
    chosen = [person for person, name in names.items() if name in wanted]
    at_table[there.second[np.isin(there.person, chosen)] - stay.start] = True
    for stand in runs(bridged(at_table, 2)):
        at_table[stand] = stand.stop - stand.start >= min(_LEAST_S, len(at_table) / 2)
    return bridged(at_table, _STEPPED_AWAY_S)


def _middle(places: Floats) -> Floats:
    return np.asarray(np.nanmedian(places, axis=0))


def _is_away(places: Floats, table: Floats) -> bool:
    return bool((np.linalg.norm(places - table, axis=1) > _OFF_TABLE_M).any())
