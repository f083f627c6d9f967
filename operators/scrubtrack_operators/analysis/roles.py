"""Give each person a role: as corrected, by how they lie or sit, or by where they work."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import maximum_filter1d

from scrubtrack_operators.analysis.patient import PATIENT, lying_share, resting_share, same_patient
from scrubtrack_operators.analysis.positions import NO_VISIT, Positions
from scrubtrack_operators.analysis.posture import Posture
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.spelling import Spellings, plain
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Bools, Floats

OTHER_STAFF = "other staff"

# With less of their time at work in a role's zones, somebody was only there by the way.
_LEAST_SHARE = 0.15
# A relief is in the zones for at least this much of the share that the first holder is.
_RELIEF_SHARE = 0.5
# Whoever is in the room and was in the zones, or will be, within this many seconds is on duty.
_ON_DUTY_S = 60
_LINKED_CLARITY = 0.5


@dataclass(frozen=True)
class Role:
    """Somebody's role, and where it came from.

    Attributes:
        source: "default" is for everybody whom no rule took.
        clarity: from 0, where another role or person fitted as well, to 1.
    """

    name: str
    source: Literal["correction", "posture", "rule", "default"]
    clarity: float


def assign_roles(
    positions: Positions, poses: Tracks, study: StudySettings, corrected: Mapping[int, str]
) -> tuple[dict[int, Role], list[str]]:
    """The roles by person, and notes. Without `[roles]`, most people have none.

    Args:
        poses: the row of the tracks for each of `positions`.
        corrected: the roles that corrections give, which come before all others.
    """
    people = positions.of_each_person()
    spellings = Spellings("role", [*study.roles, *corrected.values()])
    roles = {
        person: Role(spellings[name], "correction", 1.0)
        for person, name in corrected.items()
        if person in people
    }
    patient = spellings[PATIENT]
    for person, rows in people.items():
        if person not in roles and (share := lying_share(positions[rows], poses[rows])):
            roles[person] = Role(patient, "posture", share)

    zones, notes = _zones_of_roles(study, spellings)
    work = _Work(positions, zones)
    work.assign(roles)

    for person, clarity in _likely_patients(positions, poses, roles).items():
        roles[person] = Role(patient, "posture", clarity)
        notes.append(f"Person {person} is taken for the patient on weak evidence. Check that.")
    for person in people if study.roles else ():
        idle = 1 - work.greatest_share(person)
        roles.setdefault(person, Role(spellings[OTHER_STAFF], "default", idle))

    if len(positions) and (vacant := zones.keys() - {role.name for role in roles.values()}):
        notes.append(f"Nobody works in the zones of: {', '.join(sorted(vacant))}.")
    return roles, [*spellings.notes, *notes]


def _likely_patients(
    positions: Positions, poses: Tracks, roles: Mapping[int, Role]
) -> dict[int, float]:
    """People without a role who rest while no patient is there, or carry on a patient's track."""
    patients = [person for person, role in roles.items() if plain(role.name) == PATIENT]
    with_patient = np.isin(positions.second, positions.second[np.isin(positions.person, patients)])
    found = {
        person: share
        for person, rows in positions.of_each_person().items()
        if person not in roles
        and with_patient[rows].mean() < 0.5
        and (share := resting_share(positions[rows], poses[rows], positions))
    }
    others = same_patient([*patients, *found], positions)
    return {person: _LINKED_CLARITY for person in others if person not in roles} | found


def _zones_of_roles(
    study: StudySettings, spellings: Spellings
) -> tuple[dict[str, list[int]], list[str]]:
    """For each role, the indices of its zones."""
    drawn = [zone.casefold() for zone in study.zones]
    zones, notes = defaultdict(list), []
    for role, names in study.roles.items():
        for name in names:
            if name.casefold() in drawn:
                zones[spellings[role]].append(drawn.index(name.casefold()))
            else:
                notes.append(f"The role {role!r} names the zone {name!r}, which is not drawn.")
    return dict(zones), notes


class _Work:
    """The seconds in which people are in each role's zones and do not walk."""

    def __init__(self, positions: Positions, zones: Mapping[str, list[int]]) -> None:
        self._second, self._people = positions.second, positions.of_each_person()
        self._length = int(positions.second.max(initial=0)) + 1
        upright = positions.posture != Posture.LYING
        self._at_work = {
            role: positions.is_still
            & (upright | (plain(role) == PATIENT))
            & (positions.visit[:, own] != NO_VISIT).any(axis=1)
            for role, own in zones.items()
        }

    def assign(self, roles: dict[int, Role]) -> None:
        """Add to `roles`, from the most work to the least. Each role has one person at a time."""
        claims = [
            (self._at_work[role][rows].sum(), person, role)
            for role in self._at_work
            for person, rows in self._people.items()
            if self._share(person, role) >= _LEAST_SHARE
        ]
        for _, person, role in sorted(claims, key=lambda claim: -claim[0]):
            holders = [each for each, own in roles.items() if own.name == role]
            if person not in roles and (not holders or self._relieves(person, role, holders)):
                roles[person] = Role(role, "rule", 0)
        for person, own in roles.items():
            if own.source == "rule":
                rivals = self._people.keys() - roles.keys()
                roles[person] = Role(own.name, "rule", self._clarity(person, own.name, rivals))

    def greatest_share(self, person: int) -> float:
        return max((self._share(person, role) for role in self._at_work), default=0.0)

    def _share(self, person: int, role: str) -> float:
        return float(self._at_work[role][self._people[person]].mean())

    def _seconds_at_work(self, person: int, role: str) -> Bools:
        rows, at_work = self._people[person], np.zeros(self._length, bool)
        at_work[self._second[rows]] = self._at_work[role][rows]
        return at_work

    def _relieves(self, person: int, role: str, holders: list[int]) -> bool:
        """Whether they work there as steadily as a holder, and mostly while none is on duty."""
        if self._share(person, role) < _RELIEF_SHARE * self._share(holders[0], role):
            return False
        on_duty = np.zeros(self._length, bool)
        for holder in holders:
            present = self._second[self._people[holder]]
            lately = maximum_filter1d(self._seconds_at_work(holder, role), 2 * _ON_DUTY_S + 1)
            on_duty[present] |= lately[present]
        return bool(on_duty[self._seconds_at_work(person, role)].mean() < 0.5)

    def _clarity(self, person: int, role: str, rivals: Iterable[int]) -> float:
        """1 less the next best claim as a share of theirs: a rival's, or theirs to another role."""
        rows = self._people[person]
        first, last = self._second[rows][[0, -1]]
        meanwhile = self._at_work[role] & (first <= self._second) & (self._second <= last)
        claims: Floats = np.array(
            [meanwhile[self._people[rival]].sum() for rival in rivals]
            + [at_work[rows].sum() for other, at_work in self._at_work.items() if other != role]
        )
        return max(0.0, 1 - float(claims.max(initial=0) / self._at_work[role][rows].sum()))
