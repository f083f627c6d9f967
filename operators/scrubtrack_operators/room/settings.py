"""The limits of a room."""

from scrubtrack_operators.model.settings import Section


class RoomLimits(Section):
    """Where people can be."""
