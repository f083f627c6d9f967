"""Simulated rooms that several tests share, and the survey of them."""

from functools import cache

from scrubtrack_operators.simulation.camera_faults import record
from scrubtrack_operators.simulation.recording import simulate
from scrubtrack_operators.simulation.room import RoomSettings
from scrubtrack_operators.survey.cameras.check import check_cameras
from scrubtrack_operators.survey.cameras.settings import SurveySettings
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
