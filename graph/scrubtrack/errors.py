"""The faults that users can mend."""

from scrubtrack_operators.model.errors import UserError

__all__ = ["ExecutorError", "UserError"]


class ExecutorError(UserError):
    """The cluster or the machine can't serve the call, through no fault of any one recording."""
