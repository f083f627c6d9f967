"""A recording's page, whole or only the parts of it that an edit changes."""

from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc
from markupsafe import Markup

from scrubtrack_operators.analysis.identities import DROPPED
from scrubtrack_operators.review.edits import Draw
from scrubtrack_operators.review.links import open_links
from scrubtrack_operators.review.people import list_corrections
from scrubtrack_operators.visualization.report.content import PageContent, ReviewContent
from scrubtrack_operators.visualization.report.figures import figures
from scrubtrack_operators.visualization.report.motion import pack
from scrubtrack_operators.visualization.report.tables import page_tables
from scrubtrack_operators.visualization.report.templating import render_page, render_part

_PARTS = ("totals", "notes", "tables")
_REVIEW_PARTS = ("history", "links", "corrections", "shapes", "phases", "decision")


@dataclass(frozen=True)
class PageParts:
    """The `data` for the page's scripts, and the HTML of each of its `parts`."""

    data: dict[str, Any]
    parts: dict[str, Markup]


def recording_page(
    content: PageContent, index_link: str, review: ReviewContent | None = None
) -> str:
    """The page as a file or, with `review`, as it is served."""
    tracks, workflow = content.tracks, content.workflow
    is_dropped = workflow.corrected.identities.person_of(tracks.person, tracks.time_s) == DROPPED
    if review is None and is_dropped.any():  # whereas a reviewer may bring them back
        tracks = tracks[~is_dropped]
    return render_page(
        "recording.html",
        "review/main.js" if review else "report/main.js",
        served=review is not None,
        name=content.name,
        content=content,
        review=review,
        index_link=index_link,
        chunks=pack(tracks, workflow.watched),
        **vars(page_parts(content, review)),
    )


def page_parts(content: PageContent, review: ReviewContent | None) -> PageParts:
    data = figures(content)
    values = {
        "content": content,
        "data": data,
        "inclusion": content.corrections.study,
        "tables": list(page_tables(content)),
        "totals": _totals(content),
    }
    if review:
        values |= _for_review(content, review)
    names = _PARTS + (_REVIEW_PARTS if review else ())
    return PageParts(data, {name: render_part(f"parts/{name}.html", **values) for name in names})


def _totals(content: PageContent) -> dict[str, float | None]:
    workflow = content.workflow
    crossings = [own for person in workflow.staff for own in person.events if own.direction]
    are_counted = workflow.study.doors and workflow.walked_m is not None
    return {
        "watched_s": workflow.watched.span_s.sum(),
        "people": workflow.people_count if len(workflow.watched) else None,
        "most_staff": pc.max(content.tables["timeline"]["staff"]).as_py(),
        "walked_m": workflow.walked_m,
        "crossings": len(crossings) if are_counted else None,
        "inferred": sum(not own.observed for own in crossings),
    }


def _for_review(content: PageContent, review: ReviewContent) -> dict[str, Any]:
    finder, corrections, visits = content.finder, content.corrections, review.visits
    return {
        "review": review,
        "links": None if visits is None else open_links(visits, finder, corrections),
        "corrections": list(list_corrections(corrections, finder)),
        "proposed_doors": [
            Draw(table="doors", name=name, places=door.posts, inside=door.inside)
            for name, door in content.workflow.proposed_doors.items()
        ],
    }
