"""Put zones, doors and points on the patch of floor that they were drawn on.

Coordinates belong to the floor frame of the first recording that they were applied to. Recordings
of the same cameras in another frame get them carried over.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scrubtrack.results.analysis_memory import AnalysisMemory
from scrubtrack.results.finding import finished_in
from scrubtrack.results.result import Result
from scrubtrack.store.fingerprint import fingerprint
from scrubtrack.store.out import Store
from scrubtrack_operators.analysis.anchors import Anchor, anchor_of, frame_change
from scrubtrack_operators.analysis.settings import Door, Spot, StudySettings
from scrubtrack_operators.model.errors import UserError


class Drawing(NamedTuple):
    """One zone, door or point. `table` and `name` are its keys in the settings."""

    table: str
    name: str
    spots: tuple[Spot, ...]

    @property
    def key(self) -> str:
        return fingerprint(self.table, self.spots)

    def __str__(self) -> str:
        return f"the {self.table.removesuffix('s')} {self.name!r}"


def drawings(study: StudySettings) -> Iterator[Drawing]:
    for name, corners in study.zones.items():
        yield Drawing("zones", name, corners)
    for name, door in study.doors.items():
        yield Drawing("doors", name, (*door.posts, *([door.inside] if door.inside else [])))
    for name, point in study.points.items():
        yield Drawing("points", name, (point[:2],))


class FloorFrames:
    """The floor frames of the recordings in one OUT, which are read only for a new drawing.

    Args:
        drawn_on: the result whose frame settles what is in doubt.
    """

    def __init__(self, store: Store | None, drawn_on: Result | None = None) -> None:
        self._store, self._drawn_on = store, drawn_on

    def place(
        self,
        study: StudySettings,
        result: Result,
        anchors: dict[str, Anchor],
        scopes: Mapping[tuple[str, str], str],
        notes: list[str],
    ) -> StudySettings:
        """`study` in the floor frame of `result`. New drawings are added to `anchors`.

        Args:
            scopes: by table and name, what the names of the recordings that share it begin with.
        """
        own, moved_m = anchor_of(result.rig, result.floor), {}
        tables = {table: dict(getattr(study, table)) for table in ("zones", "doors", "points")}
        for drawing in drawings(study):
            if drawing.key not in anchors:
                scope = scopes.get(drawing[:2], "")
                if not result.manifest.survey.keeps_frame:
                    self._require_drawn_here(drawing, own)
                anchors[drawing.key] = self._first_anchor(drawing, own, scope, notes)
            if (change := frame_change(anchors[drawing.key], own)) is None:
                confirmed = self._confirmed(own)
                if confirmed is None or (change := frame_change(confirmed, own)) is None:
                    raise UserError(
                        f"Its calibration has changed so much that {drawing} may be on another "
                        "patch of floor. Run `scrubtrack analyze` with `--drawn-on` and this "
                        "recording's name to keep the numbers as typed, and check its report."
                    )
                anchors[drawing.key] = confirmed
            if (spots := change.carry(*drawing.spots)) != drawing.spots:
                moved_m[str(drawing)] = np.hypot(*np.subtract(spots, drawing.spots).T).max()
                tables[drawing.table][drawing.name] = _redrawn(study, drawing, spots)
        if moved_m:
            notes.append(
                f"Its floor frame is not the one that they were drawn in, so {', '.join(moved_m)} "
                f"moved by up to {max(moved_m.values()):.2f} m to stay on the same patch of floor."
            )
        return study.model_copy(update=tables)

    def known_anchor(self, drawing: Drawing, own: Anchor) -> Anchor | None:
        """The anchor that another recording of the same cameras has for `drawing`."""
        anchors = self._anchors.get(drawing.key, ())
        return next((each for each in anchors if frame_change(each, own)), None)

    def _require_drawn_here(self, drawing: Drawing, own: Anchor) -> None:
        """A rig that was solved has axes of its own, where another's numbers mean nothing."""
        is_placed = self.known_anchor(drawing, own) or self._confirmed(own)
        if self._anchors.get(drawing.key) and not is_placed:
            raise UserError(
                f"Its rig was solved from its people, and is not the one that {drawing} was drawn "
                "for. Give its room a calibration.toml, or give it zones of its own."
            )

    def _first_anchor(self, drawing: Drawing, own: Anchor, scope: str, notes: list[str]) -> Anchor:
        if anchor := self.known_anchor(drawing, own):
            return anchor
        if not (anchor := self._confirmed(own)):
            anchor = self._trusted(own, scope)
            self._require_one_frame(drawing, anchor, scope)
        others = self._anchors.setdefault(drawing.key, [])
        if scope and any(each.keys() == own.keys() for each in others):
            notes.append(f"{str(drawing).capitalize()} was drawn for other cameras. Check it.")
        others.append(anchor)
        return anchor

    def _confirmed(self, own: Anchor) -> Anchor | None:
        anchor = self._drawn_on and anchor_of(self._drawn_on.rig, self._drawn_on.floor)
        return anchor if anchor and frame_change(anchor, own) else None

    def _trusted(self, own: Anchor, scope: str) -> Anchor:
        """`own`, unless it is in doubt and the same cameras have a frame that is not."""
        frames = self._frames_in(scope)
        return own if own in frames else next((f for f in frames if frame_change(f, own)), own)

    def _frames_in(self, scope: str) -> list[Anchor]:
        return [frame for name, frame in self._frames.items() if f"{name}/".startswith(scope)]

    def _require_one_frame(self, drawing: Drawing, own: Anchor, scope: str) -> None:
        for other in self._frames_in(scope):
            change = frame_change(own, other)
            if change and change.carry(*drawing.spots) != drawing.spots:
                raise UserError(
                    "The recordings of this room have different floor frames, and nothing tells "
                    f"which of them {drawing} was drawn in. Run `scrubtrack analyze` with "
                    "`--drawn-on` and the name of the recording whose floor plan you used."
                )

    @cached_property
    def _results(self) -> dict[str, Result]:
        folders = finished_in(self._store) if self._store else {}
        return {name: Result(folder) for name, folder in folders.items()}

    @cached_property
    def _frames(self) -> dict[str, Anchor]:
        """But for those of rigs that had to be solved anew, which are not their room's."""
        frames = {}
        for name, result in self._results.items():
            with suppress(UserError, OSError):  # it fails for itself
                findings = result.manifest.survey.findings
                if not any(each.kind == "solved" and each.is_doubt for each in findings):
                    frames[name] = anchor_of(result.rig, result.floor)
        return frames

    @cached_property
    def _anchors(self) -> dict[str, list[Anchor]]:
        found: dict[str, list[Anchor]] = {}
        for result in self._results.values():
            with suppress(UserError, OSError):
                for key, anchor in AnalysisMemory.of(result.folder).anchors.items():
                    if anchor not in found.setdefault(key, []):
                        found[key].append(anchor)
        return found


def _redrawn(study: StudySettings, drawing: Drawing, spots: tuple[Spot, ...]) -> object:
    if drawing.table == "doors":
        return Door(posts=spots[:2], inside=spots[2] if spots[2:] else None)
    return spots if drawing.table == "zones" else (*spots[0], study.points[drawing.name][2])
