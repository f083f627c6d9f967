"""Simulated detections, fused."""

from dataclasses import replace
from functools import cache

import numpy as np

from scrubtrack_operators.fusion.default.settings import FusionSettings
from scrubtrack_operators.model.scene import Floor, Scene
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import Faults, RoomSettings
from scrubtrack_operators.training.adaptation.fused import FusedViews


@cache
def room(noise_m=0.02, seconds=14, cameras=5, **faults):
    faults = Faults.none(noise_m=noise_m, **faults)
    settings = RoomSettings(
        seed=4, staff=3, turnover=False, duration_s=seconds, fps=3, cameras=cameras, faults=faults
    )
    return simulate(settings)


def fused(recording, found=None):
    """With `found` in place of its own detections."""
    scene = Scene(recording.rig, Floor(np.array([0.0, 0, 1]), 0, True), recording.skeleton)
    views = recording.views if found is None else replace(recording.views, detections=found)
    return FusedViews.fuse(scene, views, FusionSettings())
