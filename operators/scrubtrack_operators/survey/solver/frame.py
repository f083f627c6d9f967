"""The frame of a solved rig: metres by the people's size, z up, and the floor at 0."""

import numpy as np

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.survey.cameras.consensus import CameraConsensus
from scrubtrack_operators.survey.cameras.similarity import Similarity
from scrubtrack_operators.survey.cameras.size import size_of
from scrubtrack_operators.survey.floor import BodyAxes, find_floor
from scrubtrack_operators.survey.solver.matching import MatchedPeople
from scrubtrack_operators.survey.solver.refinement import MATCHING_M


def room_frame(consensus: CameraConsensus) -> Similarity:
    """Into the frame whose origin lies below the middle of the cameras, with x along them."""
    people, skeleton = MatchedPeople.by_rays(consensus, MATCHING_M), consensus.sampler.skeleton
    joints = people.joints()
    scale = 1 / (size_of(joints, people.weight, skeleton) or 1)
    rig = Rig(tuple(Similarity(scale=scale).camera(consensus.cameras[i]) for i in consensus.active))
    floor = find_floor(BodyAxes.of(scale * joints, skeleton), rig, snap=False)
    centres = floor.to_floor(rig.centres) @ np.array([1, 1j, 0])
    arms = centres - centres.mean()
    along = np.exp(0.5j * np.angle(np.sum(arms**2)))
    along *= 1 if (arms[0] / along).real < 0 else -1  # the first camera stands on the left
    turn = np.array([[along.real, along.imag, 0], [-along.imag, along.real, 0], [0, 0, 1]])
    origin = floor.to_world(np.array([centres.mean().real, centres.mean().imag, 0]))
    return Similarity(turn @ floor.axes, -turn @ floor.axes @ origin, scale)
