"""Edits to a recording's `corrections.toml`."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import tomli_w

from scrubtrack_operators.analysis.corrections import Corrections, PersonAt
from scrubtrack_operators.analysis.workflow import Workflow
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.settings import Section
from scrubtrack_operators.review.edits import (
    Decide,
    GiveRole,
    MergePeople,
    PeopleEdit,
    Revoke,
    SplitOrDrop,
)
from scrubtrack_operators.review.finding import PersonFinder, person_at
from scrubtrack_operators.review.toml_text import append, put, remove


def edit_people(
    text: str, edit: PeopleEdit, corrections: Corrections, finder: PersonFinder
) -> tuple[str, str]:
    """The file's new text, and what was done in words. `corrections` are those in `text`."""
    match edit:
        case GiveRole(person=person, role=role):
            text = _without_roles(text, finder.who(person), corrections, finder)
            if not role:
                return text, f"Took back the role of {_name(person, finder)}"
            entry = _values(person) | {"role": role}
            return append(text, "role", entry), f"Gave {_name(person, finder)} the role {role}"
        case SplitOrDrop(action="split", person=person):
            words = f"Split {_name(person, finder)} at {timedelta(seconds=int(person.time_s))}"
            return append(text, "split", _values(person)), words
        case SplitOrDrop(person=person):
            text = _without_roles(text, finder.who(person), corrections, finder)
            return append(text, "drop", _values(person)), f"Dropped {_name(person, finder)}"
        case MergePeople(people=people):
            names = " and ".join(dict.fromkeys(_name(each, finder) for each in people))
            words = f"Merged {names}" if " and " in names else f"Confirmed a link of {names}"
            return append(text, "merge", {"people": list(map(_values, people))}), words
        case Revoke(table=table, entry=entry):
            entries = list(map(_values, getattr(corrections, table)))
            if entry not in entries:
                raise UserError(f"That {table} is no longer in the file. Reload the page.")
            return remove(text, (table, entries.index(entry))), f"Removed a {table}"
        case Decide(include=include, reason=reason):
            text, path = put(text, ("study", "include"), include), ("study", "reason")
            text = put(text, path, reason.strip()) if reason.strip() else remove(text, path)
            return text, f"{'Accepted' if include else 'Excluded'} the recording"


def require_effect(
    edit: PeopleEdit, before: Workflow, after: Workflow, finder: PersonFinder
) -> None:
    """Raises `UserError` if the analysis passes over the edit. `finder` is that of `after`."""
    new = [note for note in after.corrected.notes if note not in before.corrected.notes]
    if new and not isinstance(edit, Revoke):
        raise UserError(new[0].removesuffix(" Take a time and a place from the report."))
    if isinstance(edit, SplitOrDrop) and edit.action == "split":
        person = PersonFinder(finder.tracks, before.corrected.identities).who(edit.person)
        tracks = before.tracks
        earlier = np.flatnonzero((tracks.person == person) & (tracks.time_s < edit.person.time_s))
        if len(earlier) and finder.who(person_at(tracks, earlier[-1])) == finder.who(edit.person):
            raise UserError("A merge would join them again. Remove it under Corrections instead.")


def corrections_text(corrections: Corrections) -> str:
    """A file that holds `corrections`."""
    return tomli_w.dumps(corrections.model_dump(mode="json", exclude_defaults=True))


def list_corrections(
    corrections: Corrections, finder: PersonFinder
) -> Iterator[tuple[str, float, Revoke]]:
    """Each in words, with its time and the edit that removes it."""
    for split in corrections.split:
        words = f"Split: {_name(split, finder)} from"
        yield words, split.time_s, Revoke(table="split", entry=_values(split))
    for merge in corrections.merge:
        last = merge.people[-1]
        words = f"Merged: {_name(last, finder)} at"
        yield words, last.time_s, Revoke(table="merge", entry=_values(merge))
    for drop in corrections.drop:
        yield "Dropped: somebody at", drop.time_s, Revoke(table="drop", entry=_values(drop))
    for role in corrections.role:
        words = f"{role.role}: {_name(role, finder)} at"
        yield words, role.time_s, Revoke(table="role", entry=_values(role))


def _without_roles(
    text: str, person: int | None, corrections: Corrections, finder: PersonFinder
) -> str:
    for index, role in reversed(list(enumerate(corrections.role))):
        if person is not None and finder.who(role) == person:
            text = remove(text, ("role", index))
    return text


def _values(entry: Section) -> dict[str, object]:
    return entry.model_dump(mode="json", exclude_none=True)


def _name(person_at: PersonAt, finder: PersonFinder) -> str:
    person = finder.who(person_at)
    return "nobody" if person is None else f"person {person}"
