"""`PartsModel` is a trained mixture of parts."""

from scrubtrack_operators.perception.pictorial.model import PartsModel

__all__ = ["PartsModel"]
