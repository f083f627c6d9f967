"""`scrubtrack evaluate`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from scrubtrack.cli.display import console, number, print_json, say, table
from scrubtrack.cli.observers import observer_tables
from scrubtrack.cli.options import Json

if TYPE_CHECKING:
    from scrubtrack.api.evaluate import Evaluation
    from scrubtrack_operators.evaluation.pck import Pck
    from scrubtrack_operators.evaluation.poses import PoseScores
    from scrubtrack_operators.evaluation.projection import ProjectionScores


def evaluate(
    out: Annotated[str, typer.Argument(help="A run's --out, or one recording's folder in it.")],
    truth: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE",
            help="3D poses, 2D labels or matches, or an observer's sheet of door passages or head "
            "counts. Repeat it for each kind.",
        ),
    ] = None,
    recording: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which one, where OUT holds several.")
    ] = None,
    complete: Annotated[
        bool | None,
        typer.Option(
            "--complete/--partial",
            help="Whether the 3D truth labels everybody, as tracking scores need. "
            "By default this is inferred, and the output says how. With a sheet of door "
            "passages: whether it covers the whole recording.",
        ),
    ] = None,
    person: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Score only this true person in 3D. Can be repeated."),
    ] = None,
    within: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="How far off a door passage may be, and still match."),
    ] = 5,
    as_json: Json = False,
) -> None:
    """Score a result against truth, or without any, against its own detections."""
    from scrubtrack.api.evaluate import evaluate as score

    scores = score(
        out, truth, recording=recording, complete=complete, people=person or (), within_s=within
    )
    if as_json:
        print_json(scores)
    else:
        show(scores)


def show(scores: "Evaluation") -> None:
    """Print the details first, so that the headline figures and the notes stay on the screen."""
    tables = [*_projection_tables(scores.projection)] if scores.projection else []
    if keypoints := scores.keypoints:
        rows = {"Detected": keypoints.pck, "All labelled": keypoints.pck_all}
        tables.append(pck_table("PCK (%) of the 2D keypoints at α = 0.2", rows))
    if scores.poses:
        tables += _pose_tables(scores.poses)
    if scores.projection:
        headlines = _headlines(scores, scores.projection)
        tables.append(table("Scores", ("", "", ""), headlines, left=(0, 2)))
        tables[-1].show_header = False
    if scores.observers:
        tables += observer_tables(scores.observers)
    for shown in tables:
        console().print(shown, "")
    for note in scores.notes:
        say(note)


def pck_table(title: str, scores: Mapping[str, "Pck"]) -> Table:
    """A row for each of `scores`, and a column for each part."""
    parts = dict.fromkeys(part for pck in scores.values() for part in pck.by_part)
    rows = (
        (name, number(pck.people), *map(_tenths, (*map(pck.by_part.get, parts), pck.total)))
        for name, pck in scores.items()
    )
    return table(title, ("", "People", *map(str.title, parts), "Total"), rows)


def _headlines(
    scores: "Evaluation", projection: "ProjectionScores"
) -> Iterator[tuple[str, str, str]]:
    if poses := scores.poses:
        counts = f"{poses.true_poses:,} true poses, {poses.poses_reported:,} reported"
        yield "Recall", _share(poses.recall), counts
        over_all = f"{len(poses.joints)} joints; {_tenths(poses.mpjpe_all_mm)} over all"
        yield "MPJPE (mm)", _tenths(poses.mpjpe_mm), over_all
        yield "Joints located", _share(poses.joints_located), ""
        if poses.pcp:
            yield "PCP3D (%)", f"{poses.pcp.percent:.1f}", f"head rule: {poses.pcp.head_rule}"
        if tracking := poses.tracking:
            parts = f"DetA {tracking.det_a:.3f}, AssA {tracking.ass_a:.3f}"
            yield "Precision", _share(tracking.precision), f"{tracking.false_poses:,} false poses"
            yield "MOTA", _share(tracking.mota), f"{tracking.misses:,} misses"
            yield "IDF1", _share(tracking.idf1), f"{poses.identities} tracks, {poses.people} people"
            yield "HOTA", _share(tracking.hota), parts
            yield "Switches", number(tracking.switches), ""
    error = projection.overall
    against = f"against {projection.against} at {projection.frames:,} frames"
    yield "Back-projection (mm)", _tenths(error.back_projection_mm), against
    paired = f"{_share(projection.paired)} of the {projection.against} have a pose"
    yield "Reprojection (px)", _tenths(error.reprojection_px), paired
    if keypoints := scores.keypoints:
        detected = f"{_share(keypoints.detected)} of the labels have a detection"
        yield "2D PCK (%)", _tenths(keypoints.pck.total), detected
    if matching := scores.matching:
        multiview = f"{_share(matching.accuracy_multiview)} where two cameras saw the person"
        yield "Matching accuracy", _share(matching.accuracy), multiview


def _pose_tables(poses: "PoseScores") -> Iterator[Table]:
    joints = ((row.joint, _tenths(row.error_mm), _share(row.located)) for row in poses.by_joint)
    yield table("3D error by joint", ("Joint", "Error (mm)", "Located"), joints)
    pcp = poses.pcp.by_person if poses.pcp else {}
    people = (
        (
            row.person,
            number(row.frames),
            _share(row.recall),
            _tenths(row.mpjpe_mm),
            _tenths(pcp.get(row.person)),
            number(row.tracks),
            number(row.switches),
        )
        for row in poses.by_person
    )
    heads = ("Person", "Frames", "Recall", "MPJPE (mm)", "PCP3D (%)", "Tracks", "Switches")
    yield table("3D scores by person", heads, people)


def _projection_tables(projection: "ProjectionScores") -> Iterator[Table]:
    for group, errors in (("joint", projection.by_joint), ("camera", projection.by_camera)):
        rows = (
            (name, number(e.points), _tenths(e.back_projection_mm), _tenths(e.reprojection_px))
            for name, e in errors.items()
        )
        heads = (group.title(), "Points", "Back-projection (mm)", "Reprojection (px)")
        yield table(f"Mean error against the {projection.against}, by {group}", heads, rows)


def _share(value: float | None) -> str:
    return number(value, ".3f")


def _tenths(value: float | None) -> str:
    return number(value, ".1f")
