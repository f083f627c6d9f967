"""What a recording's files don't say about themselves."""

from scrubtrack_operators.model.settings import Section


class InputSettings(Section):
    """How a recording's files are read."""
