"""The numbers behind a recording's figures, as the page's scripts take them."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.doors import Doorway
from scrubtrack_operators.analysis.identities import DROPPED, Identities
from scrubtrack_operators.analysis.tracks import BODY, Tracks
from scrubtrack_operators.analysis.workflow import Person
from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.camera import Camera
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.visualization.drawing import bones, colour
from scrubtrack_operators.visualization.report.content import PageContent
from scrubtrack_operators.visualization.report.motion import CHUNK_S

Json = dict[str, Any]

_PATH_TOLERANCE_M = 0.06
_HEAT_CELLS = 80
_FRUSTUM_M = 0.35


def figures(content: PageContent) -> Json:
    """A `Recording` of scripts/types.d.ts."""
    workflow, rig, floor = content.workflow, content.rig, content.floor
    study, layout = workflow.study, workflow.layout
    extent = workflow.extent(floor.to_floor(rig.centres)).round(2)
    cell_m = float(np.ptp(extent, axis=0).max()) / _HEAT_CELLS
    columns, rows = np.ceil(np.ptp(extent, axis=0) / cell_m).astype(int).tolist()
    whole = _spans(workflow.coverage) or [(0, 1)]
    proposed = {
        name: Doorway(name, door, layout.cameras.mean(axis=0), study.analysis)
        for name, door in workflow.proposed_doors.items()
    }
    return {
        "start_s": whole[0][0],
        "end_s": whole[-1][1],
        "watched": _spans(workflow.watched),
        "is_stills": workflow.walked_m is None,
        "chunk_s": CHUNK_S,
        "joints": BODY.joints,
        "bones": bones(BODY),
        "extent": extent.tolist(),
        "grid": {"cell_m": cell_m, "columns": columns, "rows": rows},
        "cameras": [_camera(camera, floor) for camera in rig],
        "zones": [{"name": name, "corners": corners} for name, corners in study.zones.items()],
        "doors": [_door(*each) for each in layout.doors.items()],
        "proposed_doors": [_door(*each) for each in proposed.items()],
        "points": [{"name": name, "at": at} for name, at in study.points.items()],
        "phases": [phase.model_dump(exclude={"recording"}) for phase in workflow.phases],
        "people": [
            _person(person)
            | {"alone": content.finder.alone(person.tracks).model_dump()}
            | {"heat": _heat(person, extent[[0, 1], [0, 1]], cell_m, (rows, columns))}
            for person in workflow.people
        ],
        "pieces": _pieces(workflow.corrected.identities),
        "crossings": [
            {"door": own.name, "person": own.person, "time_s": round(own.start_s, 2)}
            | {"direction": own.direction, "observed": own.observed}
            for own in workflow.events
            if own.kind == "door_crossing"
        ],
        "counts": _counts(content),
    }


def _spans(frames: Coverage) -> list[tuple[float, float]]:
    """The start and the end of each unbroken stretch."""
    _, first, count = np.unique(frames.stretch, return_index=True, return_counts=True)
    ends_s = (frames.time_s + frames.span_s)[first + count - 1]
    return list(zip(_rounded(frames.time_s[first], 3), _rounded(ends_s, 3), strict=True))


def _camera(camera: Camera, floor: Floor) -> Json:
    corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * camera.size
    # Without the lens's distortion, which can't be undone in the corners of a wide one.
    rays = np.column_stack([corners_px, np.ones(4)]) @ np.linalg.inv(camera.matrix).T
    rays *= _FRUSTUM_M / np.linalg.norm(rays, axis=1, keepdims=True)
    return {
        "name": camera.name,
        "centre": _rounded(floor.to_floor(camera.centre)),
        "corners": _rounded(floor.to_floor(camera.centre + rays @ camera.rotation)),
    }


def _door(name: str, door: Doorway) -> Json:
    return {"name": name, "posts": _rounded(door.posts), "inward": _rounded(door.inward)}


def _person(person: Person) -> Json:
    tracks, stays = person.tracks, person.tracks.unbroken_runs()
    lines = [shapely.LineString(person.path[own]) for own in stays if own.stop - own.start > 1]
    return {
        "number": person.number,
        "role": person.role,
        "label": person.label,
        "staff": person.staff,
        "colour": colour(person.number),
        "paths": [
            _rounded(shapely.get_coordinates(line))
            for line in shapely.simplify(lines, _PATH_TOLERANCE_M, preserve_topology=False)
        ],
        "present": _times(tracks, stays, np.ones(len(tracks), bool)),
        "filled": _times(tracks, stays, ~tracks.seen),
    }


def _times(tracks: Tracks, stays: list[slice], holds: Bools) -> list[Any]:
    """The start and the end of each unbroken run of rows for which something `holds`."""
    goes_on = np.append(holds[:-1] & holds[1:], False)
    goes_on[[stay.stop - 1 for stay in stays]] = False
    first, last = holds & ~np.roll(goes_on, 1), holds & ~goes_on
    return _rounded(np.column_stack([tracks.time_s[first], (tracks.time_s + tracks.span_s)[last]]))


def _heat(person: Person, corner: Floats, cell_m: float, shape: tuple[int, int]) -> Json:
    """The seconds that somebody spent in each cell, counting from the top left `corner`."""
    cell = np.floor((person.path - corner) * (1, -1) / cell_m).astype(int)[:, ::-1]
    inside = ((cell >= 0) & (cell < shape)).all(axis=1)
    spent_s = np.bincount(cell[inside] @ (shape[1], 1), person.tracks.span_s[inside])
    cells = np.flatnonzero(spent_s)
    return {"cells": cells.tolist(), "spent_s": _rounded(spent_s[cells])}


def _pieces(identities: Identities) -> list[list[float | None]]:
    kept = identities[identities.person != DROPPED]
    rows = zip(*(column.tolist() for column in kept.columns()), strict=True)
    return [[value if np.isfinite(value) else None for value in row] for row in rows]


def _counts(content: PageContent) -> Json:
    """The timeline's head counts, at the seconds around which one of them changes."""
    timeline = content.tables["timeline"]
    names = ["staff", *(f"zone_{zone}" for zone in content.workflow.study.zones)]
    heads = np.array([timeline[name].fill_null(-1) for name in names]).reshape(len(names), -1)
    changes = (np.diff(heads, prepend=-2) != 0) | (np.diff(heads, append=-2) != 0)
    kept = timeline.filter(changes.any(axis=0))
    staff, *zones = (kept[name].to_pylist() for name in names)
    return {"time_s": kept["time_s"].to_pylist(), "staff": staff, "zones": zones}


def _rounded(values: NDArray[Any], digits: int = 2) -> list[Any]:
    return list(np.round(values.astype(np.float64), digits).tolist())
