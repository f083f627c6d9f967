"""Each unbroken stay in the room, whose it is, and how sure that is."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from scrubtrack_operators.fusion.identity.fragments import Fragments
from scrubtrack_operators.model.arrays import Bools, Floats, Ints, Rows

NO_PERSON = -1
VISITS_SCHEMA = pa.schema(
    {
        "recording": pa.string(),
        "visit": pa.int32(),
        "person": pa.int32(),
        "first_frame": pa.int64(),
        "last_frame": pa.int64(),
        "start_s": pa.float64(),
        "end_s": pa.float64(),
        "probability": pa.float32(),
        "alternative_person": pa.int32(),
        "alternative_probability": pa.float32(),
    }
)

_ABSENCE_S = 5.0
_SURE = 0.9  # a less probable link begins a visit however brief the gap, so that it is reported


@dataclass(frozen=True, eq=False)
class Visits(Rows):
    """In order of their start.

    Attributes:
        probability: that this is the human of the person's previous visit, or in a first visit,
            that they are new. NaN if that was not judged.
        alternative_person: the likeliest other person whom this could be, or `NO_PERSON`.
        alternative_probability: that it is.
    """

    person: Ints
    first_frame: Ints
    last_frame: Ints
    start_s: Floats
    end_s: Floats
    probability: Floats
    alternative_person: Ints
    alternative_probability: Floats

    @classmethod
    def empty(cls) -> "Visits":
        return cls(*(np.empty(0, kind.to_pandas_dtype()) for kind in VISITS_SCHEMA.types[2:]))

    def table(self, recording: str) -> pa.Table:
        lacking = {"probability": np.isnan(self.probability)}
        lacking |= dict.fromkeys(VISITS_SCHEMA.names[-2:], self.alternative_person == NO_PERSON)
        named = zip(VISITS_SCHEMA.names[2:], self.columns(), strict=True)
        columns = [pa.array(values, mask=lacking.get(name)) for name, values in named]
        numbers = pa.repeat(recording, len(self)), np.arange(len(self))
        return pa.table([*numbers, *columns], schema=VISITS_SCHEMA)


def find_visits(fragments: Fragments, person: Ints, answers: Ints | None) -> Visits:
    """The visits of these fragments' people. `answers` (S, N) are the samples that were drawn."""
    order = np.argsort(person, kind="stable")
    earlier, later = order[:-1], order[1:]
    is_absent = fragments.start_s[later] - fragments.end_s[earlier] > _ABSENCE_S
    breaks = is_absent & (fragments.first_frame[later] - fragments.last_frame[earlier] > 1)
    if answers is not None:
        breaks |= agreement(answers[:, earlier], answers[:, later]) < _SURE
    bounds = np.flatnonzero(np.r_[True, breaks | (person[earlier] != person[later])])
    first = order[bounds]
    visits = Visits(
        person=person[first],
        first_frame=fragments.first_frame[first],
        last_frame=np.maximum.reduceat(fragments.last_frame[order], bounds),
        start_s=fragments.start_s[first],
        end_s=np.maximum.reduceat(fragments.end_s[order], bounds),
        probability=np.full(len(first), np.nan),
        alternative_person=np.full(len(first), NO_PERSON),
        alternative_probability=np.zeros(len(first)),
    )
    if answers is not None:
        duration_s = fragments.duration_s
        main = np.array([own[duration_s[own].argmax()] for own in np.split(order, bounds[1:])])
        _weigh(visits, answers[:, main], _is_first(answers, main, first))
    return visits[np.lexsort((visits.person, visits.first_frame))]


def agreement(one: Ints, other: Ints) -> Floats:
    """The probability that two fragments are one person, from answers along the first axis."""
    share: Floats = (one == other).mean(axis=0)
    return share


def _is_first(answers: Ints, fragment: Ints, start: Ints) -> Bools:
    """(S, V) whether the person of each `fragment` has none before `start`."""
    is_first = np.empty((len(answers), len(fragment)), bool)
    for row, answer in zip(is_first, answers, strict=True):
        _, first, person = np.unique(answer, return_index=True, return_inverse=True)
        row[:] = first[person[fragment]] >= start
    return is_first


def _weigh(visits: Visits, answers: Ints, is_new: Bools) -> None:
    """Fill in the probabilities of `visits`, sorted by person, from their own (S, V) answers."""
    returns = np.diff(visits.person, prepend=NO_PERSON) == 0
    share = np.where(returns, agreement(answers, np.roll(answers, 1, axis=1)), is_new.mean(axis=0))
    # So few samples can't show that anything is certain.
    visits.probability[:] = (share * len(answers) + 0.5) / (len(answers) + 1)
    by_length = np.lexsort((visits.start_s - visits.end_s, visits.person))
    longest = answers[:, by_length[~returns]]
    for visit, person in enumerate(visits.person):
        others = agreement(longest, answers[:, visit, None])
        others[person] = 0
        if others.any():
            visits.alternative_person[visit] = others.argmax()
            visits.alternative_probability[visit] = others.max()
