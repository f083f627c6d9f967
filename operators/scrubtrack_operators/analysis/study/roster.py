"""A study's recordings, with the room, the group and the row of the sheet that each has."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from scrubtrack_operators.analysis.study.case_sheet import CaseSheet
from scrubtrack_operators.analysis.study.flow import CaseDecision, Flow
from scrubtrack_operators.analysis.study.pseudonyms import Pseudonyms
from scrubtrack_operators.model.errors import UserError

ONE_GROUP = "all cases"
NO_VALUE = "(no value)"

_ROOM = "room"
_MOST_GROUPS = 50


@dataclass(frozen=True)
class Roster:
    """What is known of the recordings before any of their tables is read.

    Attributes:
        by: the column of the `sheet` whose values are the groups.
        folders: by recording, the folder above it, which is its room unless the sheet names one.
        without_row: the recordings that the user's sheet lacks.
    """

    sheet: CaseSheet
    by: str | None
    folders: dict[str, str]
    without_row: tuple[str, ...]
    decisions: tuple[CaseDecision, ...] = ()

    @classmethod
    def of(cls, recordings: Iterable[str], sheet: CaseSheet | None, by: str | None) -> "Roster":
        folders = {name: name.rpartition("/")[0] for name in sorted(recordings)}
        without_row = tuple(name for name in folders if sheet and name not in sheet.recordings)
        sheet = sheet or CaseSheet()
        if by and by.casefold() == _ROOM and not sheet.column(_ROOM):
            rooms = pa.array([folder or name for name, folder in folders.items()])
            columns = {name: sheet.values(name, folders) for name in sheet.table.column_names}
            sheet = CaseSheet(tuple(folders), pa.table({_ROOM: rooms} | columns), sheet.unmatched)
        if by and not sheet.column(by):
            known = ", ".join(dict.fromkeys([_ROOM, *sheet.table.column_names]))
            raise UserError(f"--by {by} is no column of a sheet of --cases. Choose from: {known}.")
        return cls(sheet, by and sheet.column(by), folders, without_row)

    @cached_property
    def rooms(self) -> dict[str, str]:
        column = self.sheet.column(_ROOM)
        return self.folders | (self.sheet.texts(column) if column else {})

    @cached_property
    def groups(self) -> dict[str, str]:
        """Each case's. `PCI` and `pci` are one group, under the more common spelling."""
        cases = [each.recording for each in self.decisions if each.left_out is None]
        if not self.by:
            return dict.fromkeys(cases, ONE_GROUP)
        values = self.sheet.texts(self.by)
        spellings: dict[str, str] = {}
        for value, _ in Counter(values[name] for name in cases if name in values).most_common():
            spellings.setdefault(_key(value), value)
        if len(spellings) > _MOST_GROUPS:
            raise UserError(
                f"The column {self.by} has {len(spellings)} values, and --by takes "
                f"{_MOST_GROUPS} at most. Add a column that sorts them into classes."
            )
        return {
            name: spellings[_key(values[name])] if name in values else NO_VALUE for name in cases
        }

    @property
    def flow(self) -> Flow:
        sizes = Counter(self.groups.values())
        groups = {group: sizes[group] for group in sorted(sizes, key=_natural_order)}
        return Flow(self.decisions, groups, self.sheet.unmatched, self.without_row)

    def pseudonymised(
        self, pseudonyms: Pseudonyms, keep: Collection[str]
    ) -> tuple["Roster", list[str]]:
        """With notes on the sheet's columns. The order is the pseudonyms', so it tells no dates."""
        if unknown := [name for name in keep if not self.sheet.column(name)]:
            raise UserError(f"--keep {unknown[0]} is no column of a sheet of --cases.")
        kept = {self.sheet.column(name) or name for name in keep}
        sheet, notes = pseudonyms.of_sheet(self.sheet, self.by, kept)
        decisions = (
            replace(each, recording=pseudonyms.of(each.recording), detail=None)
            for each in self.decisions
        )
        shared = Roster(
            sheet,
            self.by and pseudonyms.scrub(self.by),
            {
                pseudonyms.of(name): folder and pseudonyms.of(folder.casefold(), _ROOM)
                for name, folder in self.folders.items()
            },
            tuple(sorted(map(pseudonyms.of, self.without_row))),
            tuple(sorted(decisions, key=lambda each: each.recording)),
        )
        return shared, notes


def _key(value: str) -> str:
    return " ".join(value.casefold().split())


def _natural_order(group: str) -> tuple[bool, list[str]]:
    """Puts `lab2` before `lab10`."""
    parts = re.split(r"(\d+)", _key(group))
    return group == NO_VALUE, [part.zfill(20) if part.isdigit() else part for part in parts]
