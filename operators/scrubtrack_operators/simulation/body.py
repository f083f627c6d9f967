"""A jointed body with rigid bones, posed from a few numbers.

Joints come out in the body's own frame: x ahead, y to its left, z up from the floor.
"""

from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Floats, Rows
from scrubtrack_operators.model.skeleton import COCO_17

BODY = COCO_17.with_spine
FIDGETS = 9

_SIDES = {"left": 1, "right": -1}
# Ahead of, beside and above the middle of the ears, in metres.
_FACE_M = {"ear": (0.0, 0.075, 0.0), "eye": (0.08, 0.032, 0.025)}
_NOSE_M = (0.105, 0.0, -0.01)
_FLOOR_CLEARANCE_M = 0.07


@dataclass(frozen=True, eq=False)
class Builds(Rows):
    """Bone lengths in metres, each (N,). `shoulders` and `hips` are widths between the joints."""

    thigh: Floats
    shank: Floats
    trunk: Floats
    neck: Floats
    upper_arm: Floats
    forearm: Floats
    shoulders: Floats
    hips: Floats

    @classmethod
    def draw(cls, count: int, rng: np.random.Generator, spread: float = 1) -> "Builds":
        """Adults of 1.5 to 1.95 m, whose proportions differ by a few per cent.

        `spread` scales all their differences, so that at 0 they are identical.
        """
        stature_m = rng.normal(1.72, 0.09 * spread, count).clip(1.5, 1.95)
        shares = (0.245, 0.245, 0.29, 0.115, 0.175, 0.148, 0.21, 0.125)
        return cls(*(stature_m * share * rng.normal(1, 0.03 * spread, count) for share in shares))


@dataclass(frozen=True, eq=False)
class Postures:
    """What some bodies are doing. Every array is (N,) but for `fidget`.

    Attributes:
        phase: radians through the cycle of two steps.
        swing: radians that a thigh swings either way; 0 at rest.
        work, sit, kneel: from 0 to 1, so that one posture can blend into another.
        fidget: (N, FIDGETS) from -1 to 1, the free movements of head, trunk and arms.
    """

    phase: Floats
    swing: Floats
    work: Floats
    sit: Floats
    kneel: Floats
    fidget: Floats

    @classmethod
    def upright(cls, count: int) -> "Postures":
        zero = np.zeros(count)
        return cls(zero, zero, zero, zero, zero, np.zeros((count, FIDGETS)))


def pose(build: Builds, posture: Postures) -> Floats:
    """(N, len(BODY), 3) the joints of bodies that rest on the floor."""
    joints = _trunk_and_head(build, posture)
    for side, sign in _SIDES.items():
        shoulder, hip = joints[f"{side}_shoulder"], joints[f"{side}_hip"]
        joints[f"{side}_elbow"], joints[f"{side}_wrist"] = _arm(shoulder, sign, build, posture)
        joints[f"{side}_knee"], joints[f"{side}_ankle"] = _leg(hip, sign, build, posture)
    xyz = np.stack([joints[joint] for joint in BODY.joints], axis=1)
    xyz[..., 2] += _FLOOR_CLEARANCE_M - xyz[..., 2].min(axis=1, keepdims=True)
    return xyz


def _trunk_and_head(build: Builds, posture: Postures) -> dict[str, Floats]:
    bend, twist, head_turn = posture.fidget.T[:3]
    bowed = posture.work + posture.kneel
    lean = 0.04 + 0.05 * bend + bowed * (0.22 + 0.12 * bend)
    nod = lean + 0.35 * bowed
    twist = 0.2 * twist + 0.3 * posture.swing * np.sin(posture.phase)
    # Knees go ahead of a sitter and feet behind a kneeler, so the hips make room.
    stomach = np.outer(0.1 * posture.kneel - 0.2 * posture.sit, [1, 0, 0])
    torso = stomach + _bone(build.trunk, np.pi - lean)
    head = torso + _bone(build.neck, np.pi - nod)
    gaze = twist + 0.6 * head_turn
    joints = {"stomach": stomach, "torso": torso, "head": head}
    joints["nose"] = head + _turned(_NOSE_M, nod, gaze)
    for side, sign in _SIDES.items():
        across = _turned((0, sign / 2, 0), lean, twist)
        joints[f"{side}_shoulder"] = torso + build.shoulders[:, None] * across
        joints[f"{side}_hip"] = stomach + np.outer(build.hips, [0, sign / 2, 0])
        for part, (x, y, z) in _FACE_M.items():
            joints[f"{side}_{part}"] = head + _turned((x, sign * y, z), nod, gaze)
    return joints


def _arm(shoulder: Floats, sign: int, build: Builds, posture: Postures) -> tuple[Floats, Floats]:
    reach, flex, spread = posture.fidget.T[3:6] if sign > 0 else posture.fidget.T[6:9]
    busy = posture.work + 0.6 * (posture.sit + posture.kneel)
    against_leg = -sign * 0.8 * posture.swing * np.sin(posture.phase)
    upper = against_leg + 0.08 * reach + busy * (0.5 + 0.4 * reach)
    lower = upper + 0.35 + 0.25 * flex + busy * (1.0 + 0.2 * flex - 0.3 * reach)
    elbow = shoulder + _bone(build.upper_arm, upper, sign * (0.14 + 0.12 * busy * (1 + spread)))
    return elbow, elbow + _bone(build.forearm, lower, sign * busy * (0.4 * spread - 0.25))


def _leg(hip: Floats, sign: int, build: Builds, posture: Postures) -> tuple[Floats, Floats]:
    stride = sign * posture.swing * np.sin(posture.phase)
    # The knee folds while its leg swings forward, and is straight while it bears the weight.
    fold = posture.swing * np.maximum(sign * np.cos(posture.phase + 0.4), 0) ** 2
    crouch = 0.15 * posture.kneel + 0.7 * np.sin(np.pi * posture.kneel)
    thigh = stride + 0.7 * fold + 1.4 * posture.sit + crouch
    shank = stride - 1.9 * fold - 0.15 * posture.sit - np.pi / 2 * posture.kneel
    knee = hip + _bone(build.thigh, thigh)
    return knee, knee + _bone(build.shank, shank)


def _bone(length_m: Floats, forward: Floats, leftward: Floats | float = 0.0) -> Floats:
    """(N, 3) a bone that hung straight down, raised by these angles."""
    level_m = length_m * np.cos(leftward)
    parts = level_m * np.sin(forward), length_m * np.sin(leftward), -level_m * np.cos(forward)
    return np.stack(parts, axis=1)


def _turned(offset: tuple[float, float, float], down: Floats, left: Floats) -> Floats:
    """(N, 3) `offset`, tipped forward and then turned about the vertical."""
    x, y, z = offset
    level = (x * np.cos(down) + z * np.sin(down) + 1j * y) * np.exp(1j * left)
    return np.stack([level.real, level.imag, z * np.cos(down) - x * np.sin(down)], axis=1)
