"""Takes out of a study what tells which patient, or which day, a case was."""

import re
import secrets
from collections.abc import Collection, Sequence
from typing import BinaryIO

import pyarrow as pa

from scrubtrack_operators.analysis.study.case_sheet import CaseSheet
from scrubtrack_operators.sources.sheets import column_key, read_sheet

_KEY_COLUMNS = ("pseudonym", "kind", "name")
# No digits, which could be a patient's number by chance, and no vowels, which could spell a word.
_LETTERS = "bcdfghjkmnpqrstvwxz"

_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DATE_OR_TIME = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{4}[-/]\d\d\b|\b\d\d?/\d{4}|\d{8,}|\d\d?[:h]\d\d(:\d\d)?"
    rf"|\b\d+(st|nd|rd|th)?[-/. ]*{_MONTH}([-/. ]*\d+)?\b|\b{_MONTH}[-/ ]*\d+(,? \d{{4}})?",
    re.IGNORECASE,
)
_PATH = re.compile(r"^[/~]|\\|/\S*/|\S\.[a-z][a-z0-9]{1,6}$", re.IGNORECASE)
_TITLE = re.compile(r"\b(dr|prof|mr|mrs|ms)\b\.? ?\w|@", re.IGNORECASE)
_DATE_HEADER = re.compile(r"(.*_)?(date|datum|dob|birth\w*|born|day|month|year)(_of_.*)?")
_NAME_HEADER = re.compile(
    r"(.*_)?(id|mrn|nr|no|initials|accession|surname|comments?|notes?|remarks?)|patient(_number)?"
    r"|((patient|first|last|full|family|given)_?)?name"
    r"|(.*_)?(operator|surgeon|physician|doctor|cardiologist|radiologist|an(a)?esthe\w+ist|nurse"
    r"|fellow|resident|radiographer|technician)(_name|_?\d)?"
)
# Among fewer cases, even the kinds of procedure may all differ.
_ENOUGH_TO_SEE_REPEATS = 8


class Pseudonyms:
    """Random names, so that none can be worked out from a recording's without the key.

    Args:
        recordings: every recording's name, also of those that are left out.
    """

    def __init__(self, recordings: Collection[str]) -> None:
        self._key: dict[tuple[str, str], str] = {}
        parts = {part for name in recordings for part in (name, *name.split("/"))}
        parts |= {number for name in recordings for number in re.findall(r"\d{4,}", name)}
        telling = sorted((part for part in parts if len(part) > 2), key=len, reverse=True)
        either = "|".join(map(re.escape, telling)) or "(?!)"
        self._mention = re.compile(rf"(?<![^\W_])({either})(?![^\W_])", re.IGNORECASE)

    def read_key(self, file: BinaryIO, name: str) -> None:
        """Go on from an earlier key, so that a case keeps its pseudonym as the study grows."""
        for row in read_sheet(file, name, required=_KEY_COLUMNS).rows:
            self._key[row["kind"], re.sub(r"^'(?=[-=+@])", "", row["name"])] = row["pseudonym"]

    @property
    def key(self) -> pa.Table:
        rows = sorted((pseudonym, *named) for named, pseudonym in self._key.items())
        return pa.table(list(map(pa.array, zip(*rows, strict=True))), _KEY_COLUMNS)

    def of(self, name: str, kind: str = "case") -> str:
        while (kind, name) not in self._key:
            letters = (secrets.choice(_LETTERS) for _ in range(6 if kind == "case" else 4))
            if (pseudonym := f"{kind}-{''.join(letters)}") not in self._key.values():
                self._key[kind, name] = pseudonym
        return self._key[kind, name]

    def scrub(self, text: str) -> str:
        """`text` without the dates, the times and the parts of recordings' names in it."""
        return _DATE_OR_TIME.sub("…", self._mention.sub("…", text))

    def of_sheet(
        self, sheet: CaseSheet, by: str | None, keep: Collection[str]
    ) -> tuple[CaseSheet, list[str]]:
        """The sheet as it may be shared, and a note on what became of its columns.

        A column that names people or folders still tells groups apart once its values are
        replaced. One that tells single cases apart is dropped, unless the groups are `by` it.
        """
        columns = {}
        fates: dict[str, list[str]] = {"dropped": [], "replaced by codes": [], "kept": []}
        for name in sheet.table.column_names:
            texts = sheet.texts(name)
            is_dated = self._is_dated(name, texts.values())
            if name in keep or not (is_dated or self._identifies(name, sheet)):
                fates["kept"].append(name)
                columns[self.scrub(name)] = sheet.table[name]
            elif name == by or not (is_dated or _is_mostly_distinct(list(texts.values()))):
                fates["replaced by codes"].append(name)
                kind = self.scrub(name)
                codes = {own: self.of(text.casefold(), kind) for own, text in texts.items()}
                columns[kind] = pa.array(map(codes.get, sheet.recordings), pa.string())
            else:
                fates["dropped"].append(name)
        notes = [f"Columns {fate}: {', '.join(names)}." for fate, names in fates.items() if names]
        unmatched = ("(withheld)",) * len(sheet.unmatched)
        return CaseSheet(tuple(map(self.of, sheet.recordings)), pa.table(columns), unmatched), notes

    def _is_dated(self, column: str, texts: Collection[str]) -> bool:
        is_date = _DATE_HEADER.fullmatch(column_key(column))
        words = (text for text in texts if not re.fullmatch(r"-?\d+\.\d+", text))
        return bool(is_date) or any(
            _DATE_OR_TIME.search(text) or _PATH.search(text) for text in words
        )

    def _identifies(self, column: str, sheet: CaseSheet) -> bool:
        by_recording, kind = sheet.texts(column), sheet.table[column].type
        texts = list(by_recording.values())
        if _NAME_HEADER.fullmatch(column_key(column)):
            return True
        if pa.types.is_string(kind):
            is_free_text = len(texts) >= _ENOUGH_TO_SEE_REPEATS and _is_mostly_distinct(texts)
            signs = (self._mention, _TITLE, re.compile(r"\d{5}"))
            return is_free_text or any(sign.search(text) for sign in signs for text in texts)
        # A patient's number, a date as Excel counts it, or the number in the folder's name.
        return pa.types.is_integer(kind) and (
            all(len(text) >= 5 for text in texts)
            or all(re.search(rf"(?<!\d)0*{text}(?!\d)", own) for own, text in by_recording.items())
        )


def _is_mostly_distinct(texts: Sequence[str]) -> bool:
    return 2 * len(set(map(str.casefold, texts))) > len(texts)
