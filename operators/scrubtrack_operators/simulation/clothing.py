"""Flesh and clothes on the occupants' joints.

The staff of a room wear the same scrubs, caps and masks, and differ in build and skin alone.
Networks that were trained on photographs need the faces, fingers and short sleeves, which gowns
take from them.
"""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.simulation.body import BODY
from scrubtrack_operators.simulation.occupants import COAT, PATIENT, PICTURE
from scrubtrack_operators.simulation.raycast import Solids


class _Material(IntEnum):
    TOP = 0
    TROUSERS = 1
    CAP = 2
    MASK = 3
    SKIN = 4
    SHOES = 5
    EYES = 6
    APRON = 7
    GLOVES = 8


# The two ends (S, 3) of a tube on each of S bodies, its radius in metres, and what it is made of.
_Part = tuple[Floats, Floats, float, _Material]

_SCRUBS = ((175, 115, 55), (135, 140, 50), (150, 85, 45), (110, 140, 75))
_FAIR, _DARK = np.array([165, 190, 240]), np.array([70, 100, 150])
_MASK, _SHOES, _EYES = (250, 232, 205), (55, 50, 50), (35, 30, 30)
_GOWN, _DRAPE, _HAIR, _LEAD = (235, 225, 225), (170, 125, 70), (40, 50, 70), (105, 55, 85)
_APRONS, _GLOVES = (_LEAD, (60, 45, 120), (70, 55, 45)), (200, 225, 230)
_GIRTH_OF_THINGS = 0.6
_SITTING_SINE = 0.35
_HIGHEST_SEAT_M = 0.8


class Clothing:
    """Dresses the bodies of one recording, in which `people` appear.

    With `gowns` the staff wear hoods, gowns, gloves and lead aprons, and the patient is draped.
    """

    def __init__(self, people: int, rng: np.random.Generator, gowns: bool = False) -> None:
        scrubs = rng.normal(rng.choice(_SCRUBS), 8)
        outfit = [scrubs, 0.92 * scrubs, 0.7 * scrubs + 60, _MASK, _FAIR, _SHOES, _EYES]
        self._outfit = np.array([*outfit, _LEAD, _GLOVES])
        self._skin = _FAIR + np.outer(rng.random(people) ** 2, _DARK - _FAIR)
        self._aprons = rng.choice(_APRONS, people) if gowns else None

    def dress(self, xyz: Floats, person: Ints) -> Solids:
        """The solids of one frame of `Bodies`."""
        body = np.flatnonzero(np.isfinite(xyz[:, 0, 0]))
        joints = dict(zip(BODY.joints, xyz[body].transpose(1, 0, 2).astype(float), strict=True))
        legs = [part for side in ("left", "right") for part in _leg(joints, side)]
        arms = [part for side in ("left", "right") for part in _arm(joints, side)]
        parts = *legs, *arms, *_head(joints), *_trunk(joints), *_stool(joints)
        plain = len(parts)
        if self._aprons is not None:
            parts = *parts, *_drape(joints), *_gown(joints)
        starts, ends, radii_m, materials = map(np.array, zip(*parts, strict=True))

        worn = np.ones((len(materials), len(body)), bool)
        worn[:, body == COAT] = (materials == _Material.TOP)[:, None]
        worn[: len(legs), body == PICTURE] = False
        worn[plain:] = body > PATIENT
        worn[plain : plain + 2] = body == PATIENT  # the drape
        part, column = np.nonzero(worn)
        owner, material = body[column], materials[part]
        girth = np.where(owner < PATIENT, _GIRTH_OF_THINGS, 1)
        bgr = self._colours(person)[owner, material]
        return Solids(
            starts[worn], ends[worn], radii_m[part] * girth, bgr, material <= _Material.CAP, owner
        )

    def _colours(self, person: Ints) -> Floats:
        """(S, len(_Material), 3) for each body."""
        colours = np.tile(self._outfit, (len(person), 1, 1))
        colours[:, _Material.SKIN] = self._skin[person]
        if self._aprons is not None:
            colours[:, _Material.APRON] = self._aprons[person]
        colours[COAT] = _LEAD
        patient = colours[PATIENT]
        patient[[_Material.TOP, _Material.CAP, _Material.MASK]] = (
            _GOWN,
            _HAIR,
            patient[_Material.SKIN],
        )
        patient[[_Material.TROUSERS, _Material.SHOES]] = _DRAPE
        return colours


def _head(joints: dict[str, Floats]) -> Iterator[_Part]:
    middle = joints["head"]
    left = _unit(joints["left_ear"] - middle)
    brow = (joints["left_eye"] + joints["right_eye"]) / 2
    up = _unit(np.cross(joints["nose"] - middle, left))
    ahead = np.cross(left, up)
    yield (
        middle + 0.02 * up + 0.005 * ahead,
        middle - 0.04 * up + 0.02 * ahead,
        0.078,
        _Material.SKIN,
    )
    yield (
        middle + 0.05 * up + 0.008 * ahead,
        middle + 0.035 * up - 0.025 * ahead,
        0.081,
        _Material.CAP,
    )
    yield (
        middle - 0.03 * up + 0.05 * ahead,
        middle - 0.06 * up + 0.042 * ahead,
        0.06,
        _Material.MASK,
    )
    yield middle - 0.015 * ahead, joints["torso"], 0.048, _Material.SKIN
    for side, sign in (("left", 1), ("right", -1)):
        eye, ear = brow + sign * 0.032 * left - 0.01 * up, joints[f"{side}_ear"]
        yield eye - 0.006 * left, eye + 0.006 * left, 0.01, _Material.EYES
        yield ear - 0.02 * up, ear, 0.014, _Material.SKIN


def _trunk(joints: dict[str, Floats]) -> Iterator[_Part]:
    torso, stomach, ahead = joints["torso"], joints["stomach"], _ahead(joints)
    down = _unit(stomach - torso)
    yield joints["left_shoulder"], joints["right_shoulder"], 0.055, _Material.TOP
    yield torso + 0.08 * down, stomach - 0.03 * down, 0.113, _Material.TOP
    for side in ("left", "right"):
        chest = _between(torso, joints[f"{side}_shoulder"], 0.42) + 0.07 * down
        waist = _between(stomach, joints[f"{side}_hip"], 0.65) - 0.02 * down
        yield chest, waist, 0.105, _Material.TOP
    yield torso + 0.04 * ahead, torso + 0.06 * down + 0.085 * ahead, 0.032, _Material.SKIN  # V-neck


def _gown(joints: dict[str, Floats]) -> Iterator[_Part]:
    """A hood that leaves only the eyes, long sleeves, gloves, and an apron down to the knees."""
    head, torso, ahead = joints["head"], joints["torso"], _ahead(joints)
    back = -_unit(joints["nose"] - head)
    yield head + 0.03 * back, torso - 0.02 * ahead, 0.1, _Material.CAP
    for side in ("left", "right"):
        shoulder, elbow, wrist, hip, knee = (
            joints[f"{side}_{part}"] for part in ("shoulder", "elbow", "wrist", "hip", "knee")
        )
        yield shoulder, elbow, 0.06, _Material.TOP
        yield elbow, _between(elbow, wrist, 0.85), 0.048, _Material.TOP
        along = _unit(wrist - elbow)
        yield wrist + 0.03 * along, wrist + 0.13 * along, 0.042, _Material.GLOVES
        chest = _between(_between(torso, shoulder, 0.35), hip, 0.25)
        yield chest + 0.015 * ahead, hip + 0.015 * ahead, 0.12, _Material.APRON
        yield hip, _between(hip, knee, 0.7), 0.115, _Material.APRON


def _drape(joints: dict[str, Floats]) -> Iterator[_Part]:
    """Over a lying body, from the waist to the feet."""
    for side in ("left", "right"):
        waist = _between(joints[f"{side}_hip"], joints[f"{side}_shoulder"], 0.2)
        yield waist, joints[f"{side}_ankle"], 0.135, _Material.TROUSERS


def _stool(joints: dict[str, Floats]) -> Iterator[_Part]:
    """It appears under whoever sits, and is otherwise folded away inside them."""
    hips = joints["stomach"]
    seated = _unit(hips - joints["left_knee"])[:, 2:] < _SITTING_SINE
    seated &= hips[:, 2:] < _HIGHEST_SEAT_M
    floor = hips * [1, 1, 0]
    yield hips, np.where(seated, floor, hips), 0.035, _Material.SHOES
    for spoke in np.eye(3)[:2] * 0.2:
        yield (
            np.where(seated, floor - spoke, hips),
            np.where(seated, floor + spoke, hips),
            0.03,
            _Material.SHOES,
        )


def _arm(joints: dict[str, Floats], side: str) -> Iterator[_Part]:
    shoulder, elbow, wrist = (joints[f"{side}_{part}"] for part in ("shoulder", "elbow", "wrist"))
    yield shoulder, _between(shoulder, elbow, 0.5), 0.057, _Material.TOP
    yield shoulder, elbow, 0.041, _Material.SKIN
    yield elbow, _between(elbow, wrist, 0.45), 0.039, _Material.SKIN
    yield elbow, wrist, 0.03, _Material.SKIN
    along = _unit(wrist - elbow)
    across = _unit(np.cross(along, joints["left_shoulder"] - joints["right_shoulder"]))
    knuckles = wrist + 0.07 * along
    yield wrist + 0.04 * along, knuckles, 0.033, _Material.SKIN
    for finger, length_m in enumerate((0.08, 0.1, 0.105, 0.095, 0.04)):
        spread = (finger - 1.7) * across
        yield (
            knuckles + 0.015 * spread,
            knuckles + 0.025 * spread + length_m * along,
            0.009,
            _Material.SKIN,
        )


def _leg(joints: dict[str, Floats], side: str) -> Iterator[_Part]:
    hip, knee, ankle = (joints[f"{side}_{part}"] for part in ("hip", "knee", "ankle"))
    down = _unit(ankle - knee)
    toes = _unit(np.cross(down, joints["left_hip"] - joints["right_hip"]))
    yield hip, _between(hip, knee, 0.45), 0.087, _Material.TROUSERS
    yield hip, knee, 0.072, _Material.TROUSERS
    yield knee, ankle - 0.05 * down, 0.06, _Material.TROUSERS
    yield ankle + 0.025 * (down - toes), ankle + 0.03 * down + 0.14 * toes, 0.044, _Material.SHOES


def _ahead(joints: dict[str, Floats]) -> Floats:
    left = joints["left_shoulder"] - joints["right_shoulder"]
    return _unit(np.cross(left, joints["torso"] - joints["stomach"]))


def _between(start: Floats, end: Floats, share: float) -> Floats:
    return start + share * (end - start)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return unit
