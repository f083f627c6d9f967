"""Poses as a fusion method would give them, made from the simulator's bodies without cameras."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from scrubtrack_operators.fusion.identity.settings import IdentitySettings
from scrubtrack_operators.fusion.identity.stage import Identifier
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.model.skeleton import COCO_17
from scrubtrack_operators.simulation.body import FIDGETS, Builds, Postures, pose
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings

FPS = 2.5
DOOR = -3.5 - 2j
SCENE = Scene(simulate(RoomSettings()).rig, Floor(np.array([0.0, 0, 1]), 0, True), COCO_17)
_AVERAGE = Builds.draw(1, np.random.default_rng(0), spread=0)


def poses_of(xyz, time_s, track, who, seed=0, noise_m=0.015):
    """With noise, and with a lasting error for each track. The first score is `who` it is."""
    rng, count = np.random.default_rng(seed), len(xyz)
    track, who = np.broadcast_to(track, count), np.broadcast_to(who, count)
    lasting = rng.normal(0, noise_m / 5, (track.max() + 1, *xyz.shape[1:]))[track]
    score = np.ones(xyz.shape[:2], np.float32)
    score[:, 0] = who
    return Poses(
        frame=np.rint(time_s * FPS).astype(np.int64),
        time_s=time_s,
        person=track.astype(np.int32),
        xyz=(xyz + lasting + rng.normal(0, noise_m, xyz.shape)).astype(np.float32),
        score=score,
        views=np.full(xyz.shape[:2], 3, np.uint8),
        detection=np.zeros((count, len(SCENE.rig)), np.int16),
    )


def body(route, size=1.0, fidget=1.0, facing=None, sit=0.0, seed=0):
    """The joints and times of somebody who follows `route`, {seconds: x + iy}."""
    times, places = np.array(list(route)), np.array(list(route.values()))
    time_s = np.arange(round(times[0] * FPS), round(times[-1] * FPS)) / FPS
    place, count = np.interp(time_s, times, places), len(time_s)
    rng = np.random.default_rng(seed)
    waves = fidget * np.sin(
        np.outer(time_s, rng.uniform(0.3, 2, FIDGETS)) + rng.random(FIDGETS) * 6
    )
    posture = replace(Postures.upright(count), fidget=waves, sit=np.full(count, sit))
    posture = replace(posture, work=np.full(count, 0.7 * fidget))
    own = size * pose(_AVERAGE[np.zeros(count, int)], posture)[:, : len(COCO_17)]
    heading = np.angle(np.gradient(place) + 1e-9) if facing is None else np.full(count, facing)
    level = (own[..., 0] + 1j * own[..., 1]) * np.exp(1j * heading)[:, None] + place[:, None]
    return np.stack([level.real, level.imag, own[..., 2]], axis=-1), time_s


def stay(track, who, start_s, end_s, at, size=1.0):
    """Somebody who comes in by the door, works `at` a place, and goes out."""
    route = {start_s: DOOR, start_s + 4: at, end_s - 4: at, end_s: DOOR}
    return poses_of(*body(route, size, seed=track), track, who, seed=track)


def together(*parts):
    poses = Poses.concatenate(parts)
    return poses[np.lexsort((poses.person, poses.frame))]


@cache
def procedure(seed, **settings):
    """A simulated team's true bodies, with a new track for each visit."""
    recording = simulate(RoomSettings(seed=seed, fps=FPS, **{"procedure": True} | settings))
    bodies = recording.occupants.at(recording.timeline.time_s)
    present = bodies.person >= 0
    begins = present & ~np.vstack([np.zeros_like(present[:1]), present[:-1]])
    track = np.maximum.accumulate(np.cumsum(begins).reshape(begins.shape) * begins) - 1
    time_s = recording.timeline.time_s[np.nonzero(present)[0]]
    xyz = bodies.xyz[present][:, : len(COCO_17)]
    return together(poses_of(xyz, time_s, track[present], bodies.person[present], seed))


def identify(poses, scene=SCENE, batch=None, has_depth=False, **settings):
    """The people's poses, and the table of visits."""
    identifier = Identifier(scene, IdentitySettings(**settings), has_depth)
    for start in range(0, len(poses), batch or len(poses) + 1):
        identifier.step(poses[start : start + (batch or len(poses))])
    found = Poses.concatenate([poses[:0], *identifier.finish()])
    return found, identifier.visits.table("case").to_pandas()


def humans(poses):
    """For each `person`, the true people who make up over 2% of their poses."""
    shares = pd.crosstab(poses.person, poses.score[:, 0].astype(int), normalize="index")
    return [set(shares.columns[row > 0.02]) for row in shares.to_numpy()]
