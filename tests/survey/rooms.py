"""Simulated rooms that several tests share, and the survey of them."""

from dataclasses import replace
from functools import cache

import numpy as np

from scrubtrack_operators.simulation.camera_faults import record
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.sources.keypoints.aligned import AlignedRecording
from scrubtrack_operators.survey.cameras.settings import SurveySettings
from scrubtrack_operators.survey.check.check import check_cameras
from scrubtrack_operators.survey.room.masks import Masks
from scrubtrack_operators.survey.room.settings import RoomLimits

FPS = 10


@cache
def room(**settings):
    usual = {"seed": 7, "cameras": 4, "staff": 3, "duration_s": 24, "fps": FPS}
    return simulate(RoomSettings(**usual | settings))


def survey_of(recording, rig, **settings):
    return check_cameras(recording, rig, Masks(RoomLimits(), rig.names), SurveySettings(**settings))


def survey(simulated, *faults, rig=None, **settings):
    return survey_of(record(simulated, *faults), rig or simulated.rig, **settings)


def verdicts(surveyed):
    return [each.verdict for each in surveyed.report.cameras]


def edited(recording, change):
    """With `change` made to each batch of detections."""
    parts = [change(views.detections) for views in recording]
    return AlignedRecording(recording.timeline, recording.skeleton, parts)


def mirrored(recording, camera):
    def flip(found):
        own, order = found.camera == camera, recording.skeleton.mirror
        xy, confidence = found.xy.copy(), found.confidence.copy()
        xy[own], confidence[own] = (
            xy[own][:, order] * [-1, 1] + [1279, 0],
            confidence[own][:, order],
        )
        return replace(found, xy=xy, confidence=confidence)

    return edited(recording, flip)


def copied(recording, source, target):
    def copy(found):
        own = found[found.camera == source]
        again = replace(own, camera=np.full_like(own.camera, target))
        return type(found).concatenate([found[found.camera != target], again])

    return edited(recording, copy)


def messages(surveyed):
    return " ".join(each.message for each in surveyed.report.findings)
