"""The table of fusion methods. It only names their code, so that reading it imports nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

_HERE = "scrubtrack_operators.fusion"


@dataclass(frozen=True)
class MethodEntry:
    """Where a method is, and what it can do.

    Attributes:
        method: `module:Class` of a `Method`, made as `Class(scene, settings)`. If its settings
            have `needs_appearance`, a third argument embeds the detections of a batch.
        settings: `module:Class` of its `MethodSettings`. Planning imports this module, so a method
            with slow imports keeps its settings in a file of their own.
        table: the name of those settings in scrubtrack.toml.
        fuses_depth: whether it makes use of depth.
        keeps_tracks: whether its tracks are reported as they are, unless `[identity]` is enabled.
    """

    method: str
    settings: str
    table: str
    fuses_depth: bool = False

    def lifts(self, table: Mapping[str, Any]) -> bool:
        """Whether it finds people with one camera that has no depth, under these settings."""
        return bool(resolve_name(self.settings)(**table).lifts)

    keeps_tracks: bool = False


METHODS = {
    "default": MethodEntry(
        f"{_HERE}.default.method:DefaultMethod",
        f"{_HERE}.default.settings:FusionSettings",
        table="fusion",
        fuses_depth=True,
    ),
    "jiang2022": MethodEntry(
        f"{_HERE}.jiang2022.method:Jiang2022Method",
        f"{_HERE}.jiang2022.settings:Jiang2022Settings",
        table="jiang2022",
        keeps_tracks=True,
    ),
}

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[tuple(METHODS)]
