"""`PartsFinder` finds people in a picture with a parts model."""

from scrubtrack_operators.perception.pictorial.finder import PartsFinder

__all__ = ["PartsFinder"]
