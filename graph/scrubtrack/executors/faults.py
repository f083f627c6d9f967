"""How a task's exception becomes the reason why its recording failed."""

from scrubtrack_operators.model.errors import UserError


def in_one_line(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"
