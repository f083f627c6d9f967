"""What the graph asks of a fusion method."""

from collections.abc import Iterator
from typing import Protocol

from scrubtrack_operators.model.detections import Views
from scrubtrack_operators.model.poses import Poses
from scrubtrack_operators.model.settings import Section


class MethodSettings(Section):
    """The base of a method's settings."""

    @property
    def needs_appearance(self) -> bool:
        """Whether the method asks for an embedding of each detection, and so for the videos."""
        return False

    @property
    def lifts(self) -> bool:
        """Whether the method finds people with one camera that has no depth."""
        return False


class Method(Protocol):
    """Tracks the people of one recording. The result does not depend on the size of the batches."""

    def step(self, views: Views) -> None:
        """Take the next frames."""

    def finish(self) -> Iterator[Poses]:
        """All poses in order, in batches, on the scene's skeleton or on its `with_spine`."""
