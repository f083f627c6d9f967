"""One recording's tracks, corrected and followed. The tables and the report both start here."""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.analysis.corrections import CorrectedPeople, Corrections, correct
from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.person import Person, RoomLayout, measure_person
from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.scene import Floor

# Nothing that is measured here changes faster, and 90 minutes at this rate fit in memory.
RATE_HZ = 10


@dataclass(frozen=True, eq=False)
class Workflow:
    """What everybody did.

    Attributes:
        coverage: every frame.
        watched: the frames that the people's rows point into.
    """

    study: StudySettings
    layout: RoomLayout
    coverage: Coverage
    watched: Coverage
    corrected: CorrectedPeople
    people: tuple[Person, ...]

    @classmethod
    def of(
        cls,
        tracks: Tracks,
        coverage: Coverage,
        rig: Rig,
        floor: Floor,
        study: StudySettings,
        corrections: Corrections,
    ) -> "Workflow":
        """`tracks` are at the frames of `coverage.watched(RATE_HZ)`."""
        layout, watched = RoomLayout.of(study, rig, floor), coverage.watched(RATE_HZ)
        corrected = correct(tracks, corrections)
        people = tuple(
            measure_person(number, own, corrected.roles.get(number), layout, watched)
            for number, own in corrected.identities.apply(tracks).by_person()
        )
        return cls(study, layout, coverage, watched, corrected, people)

    @property
    def staff(self) -> list[Person]:
        return [person for person in self.people if person.staff]

    @property
    def walked_m(self) -> float | None:
        """By all staff; None where no two frames were watched in a row."""
        if not self.watched.shows_movement.any():
            return None
        return sum(person.walked_m or 0.0 for person in self.staff)

    def extent(self, cameras: Floats) -> Floats:
        """(2, 2) the low and the high corner of the floor that has everything but stray poses."""
        study = self.study
        spots = [cameras[:, :2], *study.zones.values(), *(d.posts for d in study.doors.values())]
        spots += [[point[:2]] for point in study.points.values()]
        spots += [np.quantile(each.tracks.place, [0.01, 0.99], axis=0) for each in self.people]
        every = np.concatenate([np.asarray(each) for each in spots])
        return np.array([every.min(axis=0) - 0.4, every.max(axis=0) + 0.4])
