import numpy as np
import pyarrow as pa
import pytest

from scrubtrack_operators.analysis.corrections import Corrections
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.finding import PersonFinder
from scrubtrack_operators.review.links import open_links
from scrubtrack_operators.review.people import require_effect
from tests.analysis.scenes import Scene

COLUMNS = (
    "person",
    "start_s",
    "end_s",
    "probability",
    "alternative_person",
    "alternative_probability",
)
VISITS = [
    (0, 0, 10, 1.0, None, None),
    (1, 2, 12, 1.0, None, None),
    (0, 80, 90, 0.99, 1, 0.01),
    (2, 160, 170, 0.6, 1, 0.4),
    (0, 240, 250, 0.8, None, None),
    (3, 320, 330, 0.99, 0, 0.01),
]


def review(*answers):
    """The workflow, its finder and the open links, once some are answered."""
    scene = Scene(330)
    for person, start_s, end_s, *_ in VISITS:
        scene.add(person, (start_s, -3, person), (end_s, 3, person))
    corrections = {
        "split": [own.person.model_dump() for own in answers if own.action == "split"],
        "merge": [{"people": own.people} for own in answers if own.action == "merge"],
    }
    workflow, tracks = scene.workflow(corrections), Tracks.concatenate(scene.parts)
    finder = PersonFinder(tracks[np.argsort(tracks.time_s)], workflow.corrected.identities)
    visits = pa.Table.from_pylist([dict(zip(COLUMNS, own, strict=True)) for own in VISITS])
    return workflow, finder, open_links(visits, finder, Corrections(**corrections))


def test_the_least_certain_link_comes_first_whether_it_was_made_or_not():
    links = [(own.other.person, own.visit.person, own.probability) for own in review()[2]]
    assert links == [(1, 2, 0.4), (0, 0, 0.8), (0, 0, 0.99)]


@pytest.mark.parametrize(
    ("index", "answer", "people"),
    [
        (0, "same", [0, 1, 3]),
        (0, "different", [0, 1, 2, 3]),
        (1, "same", [0, 1, 2, 3]),
        (1, "different", [0, 1, 2, 3, 4]),
    ],
)
def test_either_answer_takes_a_link_off_the_queue(index, answer, people):
    links = review()[2]
    workflow, _, left = review(getattr(links.pop(index), answer))
    assert [person.number for person in workflow.people] == people
    assert [link.start for link in left] == [link.start for link in links]


def test_a_split_that_a_merge_would_undo_is_refused():
    link = review()[2][1]
    before, (after, finder, _) = review(link.same)[0], review(link.same, link.different)
    with pytest.raises(UserError, match="join them again"):
        require_effect(link.different, before, after, finder)


def test_somebody_is_named_at_a_moment_when_nobody_is_near():
    scene = Scene(20).add(0, (0, 0, 0), (20, 0, 0)).add(1, (0, 0.2, 0), (16, 0.2, 0), (20, 4, 0))
    workflow, tracks = scene.workflow(), Tracks.concatenate(scene.parts)
    finder = PersonFinder(tracks[np.argsort(tracks.time_s)], workflow.corrected.identities)
    named = finder.alone(workflow.people[0].tracks)
    assert (named.time_s > 16.7, finder.who(named)) == (True, 0)
