"""The settings of the survey's checks."""

from scrubtrack_operators.model.settings import Section


class SurveySettings(Section):
    """What the survey may correct."""
