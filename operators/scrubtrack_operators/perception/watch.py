"""What the camera stage remembers of one camera."""

from scrubtrack_operators.perception.tracker import Tracker as Watch

__all__ = ["Watch"]
