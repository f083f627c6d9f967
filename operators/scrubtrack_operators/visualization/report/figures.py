"""The numbers behind a recording's figures, as the page's scripts take them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter

from scrubtrack_operators.analysis.coverage import Coverage
from scrubtrack_operators.analysis.hysteresis import runs
from scrubtrack_operators.analysis.phases import Phase
from scrubtrack_operators.analysis.tables import analysis_tables
from scrubtrack_operators.analysis.tracks import BODY
from scrubtrack_operators.analysis.walking import filtered_path
from scrubtrack_operators.analysis.workflow import Person, Workflow
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.camera import Camera, Rig
from scrubtrack_operators.model.scene import Floor
from scrubtrack_operators.visualization.drawing import bones, colour
from scrubtrack_operators.visualization.report.motion import CHUNK_S

Json = dict[str, Any]

_PATH_TOLERANCE_M = 0.06
_HEAT_CELLS = 80
_FRUSTUM_M = 0.35


@dataclass(frozen=True)
class CameraScore:
    """A camera's share of frames with a picture, and its disagreement with the poses."""

    camera: str
    coverage: float
    error_px: float | None
    error_m: float | None


def figures(
    workflow: Workflow,
    rig: Rig,
    floor: Floor,
    scores: Sequence[CameraScore],
    phases: Sequence[Phase],
) -> Json:
    coverage, study = workflow.coverage, workflow.study
    extent = workflow.extent(floor.to_floor(rig.centres))
    whole = _spans(coverage) or [(0, 1)]
    return {
        "start_s": whole[0][0],
        "end_s": whole[-1][1],
        "watched": _spans(workflow.watched),
        "chunk_s": CHUNK_S,
        "joints": BODY.joints,
        "bones": bones(BODY),
        "extent": _rounded(extent),
        "cameras": [_camera(rig[score.camera], floor, score) for score in scores],
        "zones": [{"name": name, "corners": corners} for name, corners in study.zones.items()],
        "doors": [
            {"name": name, "posts": _rounded(door.posts), "inward": _rounded(door.inward)}
            for name, door in workflow.layout.doors.items()
        ],
        "points": [{"name": name, "at": at} for name, at in study.points.items()],
        "phases": [phase.model_dump(exclude={"recording"}) for phase in phases],
        "people": [_person(person) for person in workflow.people],
        "heat": _heat(workflow.staff, extent),
        "counts": _counts(workflow),
    }


def _spans(frames: Coverage) -> list[tuple[float, float]]:
    """The start and the end of each unbroken stretch."""
    _, first, count = np.unique(frames.stretch, return_index=True, return_counts=True)
    ends_s = (frames.time_s + frames.span_s)[first + count - 1]
    return list(zip(_rounded(frames.time_s[first], 3), _rounded(ends_s, 3), strict=True))


def _camera(camera: Camera, floor: Floor, score: CameraScore) -> Json:
    corners_px = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * camera.size
    # Without the lens's distortion, which can't be undone in the corners of a wide one.
    rays = np.column_stack([corners_px, np.ones(4)]) @ np.linalg.inv(camera.matrix).T
    rays *= _FRUSTUM_M / np.linalg.norm(rays, axis=1, keepdims=True)
    return {
        "name": camera.name,
        "centre": _rounded(floor.to_floor(camera.centre)),
        "corners": _rounded(floor.to_floor(camera.centre + rays @ camera.rotation)),
        "coverage": score.coverage,
        "error_px": score.error_px,
        "error_m": score.error_m,
    }


def _person(person: Person) -> Json:
    tracks, end_s = person.tracks, person.tracks.time_s + person.tracks.span_s
    paths, bars = [], []
    for stay in tracks.unbroken_runs():
        place = filtered_path(tracks[stay])
        if len(place) > 1:
            line = shapely.LineString(place).simplify(_PATH_TOLERANCE_M, preserve_topology=False)
            paths.append(_rounded(shapely.get_coordinates(line)))
        for measured in (True, False):
            for run in runs(tracks.seen[stay] == measured):
                from_s, to_s = tracks.time_s[stay][run.start], end_s[stay][run.stop - 1]
                bars.append((round(from_s, 2), round(to_s, 2), measured))
    return {
        "number": person.number,
        "label": person.label,
        "colour": colour(person.number),
        "paths": paths,
        "bars": bars,
    }


def _heat(staff: Sequence[Person], extent: Floats) -> Json:
    """Seconds of staff time to the square metre."""
    cell_m = float(np.ptp(extent, axis=0).max()) / _HEAT_CELLS
    x, y = (np.arange(low, high + cell_m, cell_m) for low, high in extent.T)
    spent_s = np.zeros((len(y) - 1, len(x) - 1))
    for person in staff:
        place, span_s = person.tracks.place, person.tracks.span_s
        spent_s += np.histogram2d(place[:, 1], place[:, 0], (y, x), weights=span_s)[0]
    density = gaussian_filter(spent_s, 1.5) / cell_m**2
    return {"x": _rounded(x, 6), "y": _rounded(y, 6), "z": _rounded(density, 1)}


def _counts(workflow: Workflow) -> Json:
    """The timeline's head counts, at the seconds around which one of them changes."""
    timeline = analysis_tables(workflow)["timeline"]
    names = ["staff", *(f"zone_{zone}" for zone in workflow.study.zones)]
    heads = np.array([timeline[name].fill_null(-1) for name in names]).reshape(len(names), -1)
    changes = (np.diff(heads, prepend=-2) != 0) | (np.diff(heads, append=-2) != 0)
    kept = timeline.filter(changes.any(axis=0))
    staff, *zones = (kept[name].to_pylist() for name in names)
    return {"time_s": kept["time_s"].to_pylist(), "staff": staff, "zones": zones}


def _rounded(values: Floats, digits: int = 2) -> list[Any]:
    return list(np.round(values.astype(np.float64), digits).tolist())
