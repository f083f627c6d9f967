"""Everybody in the room, and the things that look like somebody, at any time."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from scrubtrack_operators.model.arrays import Bools, Floats, Ints
from scrubtrack_operators.simulation.body import BODY, FIDGETS, Builds, Postures, pose
from scrubtrack_operators.simulation.room import Room, RoomSettings
from scrubtrack_operators.simulation.routes import NOBODY, STEP_S, plan_routes
from scrubtrack_operators.simulation.routines import Activity, procedure_routines, random_routines

# Bodies come in this order, and the staff follow.
COAT, PICTURE, PATIENT = range(3)

_LEGS = BODY.index("left_knee", "right_knee", "left_ankle", "right_ankle")
_HIPS = BODY.index("left_hip", "right_hip", "stomach")
_FACE = BODY.index("nose", "left_eye", "right_eye", "left_ear", "right_ear", "head")
_PICTURE_SCALE = 0.6
_VISITS_SCHEMA = pa.schema(
    {
        "person": pa.int32(),
        "role": pa.string(),
        "start_s": pa.float64(),
        "end_s": pa.float64(),
        "entered": pa.bool_(),
        "left": pa.bool_(),
    }
)


@dataclass(frozen=True, eq=False)
class Bodies:
    """S human shapes at F frames: `COAT`, `PICTURE`, `PATIENT`, and then the staff.

    Attributes:
        person: (F, S) from 0 in order of appearance; `NOBODY` for a thing or an empty place.
        xyz: (F, S, len(BODY), 3) float32 metres; NaN for an empty place.
        covered: (S, len(BODY)) the joints that no camera can see, such as those under a drape.
    """

    person: Ints
    xyz: Floats
    covered: Bools


class Occupants:
    """The people of one recording. Their poses depend on time alone, not on a frame rate.

    Attributes:
        builds: a row for each person.
    """

    def __init__(self, room: Room, settings: RoomSettings, rng: np.random.Generator) -> None:
        self._room = room
        self._settings = settings
        staff = settings.staff
        self._fidget_hz = rng.uniform(0.03, 0.45, (1 + staff, FIDGETS, 2))
        self._fidget_phase = rng.uniform(0, 2 * np.pi, self._fidget_hz.shape)
        self._model = Builds.draw(1, rng)
        if settings.procedure:
            routines = procedure_routines(room, staff, settings.duration_s, rng)
        else:
            routines = random_routines(staff, rng, turnover=settings.turnover)
        routes = plan_routes(room, routines, settings.duration_s, rng)
        self._roles = [routine.role for routine in routines]
        self._person = np.where(routes.person == NOBODY, NOBODY, routes.person + settings.patient)
        self.builds = Builds.draw(1 + self._person.max(initial=0), rng, settings.build_spread)

        place = _eased(routes.place, 0.12)
        speed_m_per_s = np.abs(np.gradient(place, STEP_S, axis=0))
        swing = 0.36 * speed_m_per_s / np.sqrt(speed_m_per_s + 0.05)
        # A cycle covers what the legs span in two steps, so that the feet hardly slide.
        cycle_m = 4 * (self.builds.thigh + self.builds.shank)[self._person] * np.sin(swing + 1e-6)
        phase = 2 * np.pi * np.cumsum(speed_m_per_s * STEP_S / cycle_m, axis=0)
        blends = [
            _eased((routes.activity == activity).astype(float), 0.45)
            for activity in (Activity.WORK, Activity.SIT, Activity.KNEEL)
        ]
        heading = _eased(routes.heading, 0.2)
        self._motion = np.stack([place.real, place.imag, heading, phase, swing, *blends])

    def at(self, time_s: Floats) -> Bodies:
        """The bodies at `time_s` (F,), which lie within the recording."""
        step, part = np.divmod(time_s / STEP_S, 1)
        step = step.astype(np.int64)
        waves = np.sin(
            2 * np.pi * np.multiply.outer(time_s, self._fidget_hz) + self._fidget_phase
        ).mean(axis=-1)
        person = np.pad(self._person[step], ((0, 0), (PATIENT + 1, 0)), constant_values=NOBODY)
        xyz = np.full((*person.shape, len(BODY), 3), np.nan, np.float32)

        before, after = self._motion[:, step], self._motion[:, step + 1]
        present = self._person[step] != NOBODY
        motion = (before + part[:, None] * (after - before))[:, present]
        x, y, heading, phase, swing, work, sit, kneel = motion
        postures = Postures(phase, swing, work, sit, kneel, waves[:, 1:][present])
        bodies = pose(self.builds[person[person != NOBODY]], postures)
        xyz[person != NOBODY] = _placed(bodies, x + 1j * y, heading)

        xyz[:, COAT] = self._coat()
        xyz[:, PICTURE] = self._picture(waves[:, 0])
        if self._settings.patient:
            person[:, PATIENT], xyz[:, PATIENT] = 0, self._patient()
        covered = np.zeros(xyz.shape[1:3], bool)
        covered[: PATIENT + 1, _LEGS] = covered[COAT, _FACE] = True
        covered[PATIENT, _HIPS] = self._settings.drape == "chest"
        return Bodies(person, xyz, covered)

    def visits(self) -> pa.Table:
        """A row for each stay in the room, in order, and whether it began and ended at the door."""
        steps = math.ceil(self._settings.duration_s / STEP_S)
        present = np.pad(self._person[:steps] != NOBODY, ((1, 1), (0, 0)))
        column, edge = np.nonzero(np.diff(present, axis=0).T)
        stays = [
            (int(self._person[start, own]), self._roles[own], start, stop)
            for own, start, stop in zip(column[::2], edge[::2], edge[1::2], strict=True)
        ]
        if self._settings.patient:
            stays.append((0, "patient", 0, steps))
        rows = [
            (person, role, start * STEP_S, stop * STEP_S, bool(start > 0), bool(stop < steps))
            for person, role, start, stop in sorted(stays, key=lambda stay: (stay[2], stay[0]))
        ]
        named = [dict(zip(_VISITS_SCHEMA.names, row, strict=True)) for row in rows]
        return pa.Table.from_pylist(named, _VISITS_SCHEMA)

    def _patient(self) -> Floats:
        """On their back, with the head towards +x."""
        ahead, left, up = pose(self.builds[:1], Postures.upright(1))[0].T
        return np.column_stack([up - 0.85, -left, self._room.table.high[2] + 0.1 + ahead])

    def _coat(self) -> Floats:
        """Life-size and at a person's height, but limp and flat."""
        limp = pose(self._model, Postures.upright(1)) * [0.3, 0.85, 1] + [0, 0, 0.15]
        return _placed(limp, np.array([self._room.hook]), np.array([np.pi]))

    def _picture(self, fidget: Floats) -> Floats:
        """Somebody at work, from the hips up, smaller than life and in the plane of the screen."""
        count = len(fidget)
        working = replace(Postures.upright(count), work=np.ones(count), fidget=fidget)
        body = pose(self._model[np.zeros(count, np.int64)], working)
        flat = body * [0, _PICTURE_SCALE, _PICTURE_SCALE] + [0, 0, 1.0]
        return _placed(flat, np.array([self._room.monitor]), np.array([-np.pi / 2]))


def _placed(bodies: Floats, place: NDArray[np.complex128], heading: Floats) -> Floats:
    """(N, J, 3) `bodies`, from their own frames to the room's."""
    level = (bodies[..., 0] + 1j * bodies[..., 1]) * np.exp(1j * heading)[:, None] + place[:, None]
    return np.stack([level.real, level.imag, bodies[..., 2]], axis=-1)


def _eased(steps: NDArray[Any], over_s: float) -> NDArray[Any]:
    return np.asarray(gaussian_filter1d(steps, over_s / STEP_S, axis=0, mode="nearest"))
