"""The one exception that users are meant to see."""


class UserError(Exception):
    """A fault that the user can mend. The message names the file, the cause and the fix."""
