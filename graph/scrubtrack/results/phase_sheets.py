"""Users' sheets of phases, each of which may speak of many recordings."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from scrubtrack.results.result import Result
from scrubtrack.results.typed_files import Level, TypedFiles, read_file
from scrubtrack.store.layout import PHASES
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.phases import LoggedPhase, Phase, place_phases, read_phases
from scrubtrack_operators.sources.sheets import match_recording

_MOST_NAMED = 10


class _SortedRows(NamedTuple):
    """A sheet's rows, under None if it names no recording, and the names that match none."""

    by_recording: dict[str | None, list[LoggedPhase]]
    strays: list[str]


class PhaseSheets:
    """Reads each sheet once.

    Attributes:
        unmatched: notes on rows that are of no recording. They name others, so no page holds them.
    """

    def __init__(self, files: TypedFiles, recordings: Callable[[], Collection[str]]) -> None:
        self._files, self._recordings = files, recordings
        self._by_recording = cache(self._sort_rows)
        self.unmatched: set[str] = set()

    def of(
        self, result: Result, file: StoragePath, scope: str, notes: list[str]
    ) -> tuple[Phase, ...]:
        """The phases that `file`, which lies above the recordings of `scope`, gives `result`."""
        rows, strays = self._by_recording(file, scope)
        if strays:
            more = f" and {len(strays) - _MOST_NAMED} more" if strays[_MOST_NAMED:] else ""
            self.unmatched.add(
                f"{file} has rows that match no recording, or several: "
                f"{', '.join(strays[:_MOST_NAMED])}{more}."
            )
        phases, own_notes = place_phases(rows.get(None) or rows.get(result.name, []), result.clock)
        notes += own_notes if phases else [f"{file} has no phase of this recording."]
        return phases

    def names_no_recording(self, file: StoragePath, scope: str) -> bool:
        return None in self._by_recording(file, scope).by_recording

    def nearest(
        self, result: Result, levels: list[Level], notes: list[str]
    ) -> tuple[Phase, ...] | None:
        """From the recording's own sheet, or else one above that names it; None if neither."""
        for level in levels:
            if not (level.is_inside and (file := self._files.find(level, PHASES, notes))):
                continue
            if not level.is_own and self.names_no_recording(file, level.scope):
                notes.append(
                    f"{file} is not read: a sheet above the recordings needs a column `recording`."
                )
            elif (phases := self.of(result, file, level.scope, notes)) or level.is_own:
                return phases
        return None

    def _sort_rows(self, file: StoragePath, scope: str) -> _SortedRows:
        logged = read_file(file, read_phases)
        typed = dict.fromkeys(row.recording for row in logged if row.recording)
        names = self._recordings() if typed else ()
        below = [name for name in names if f"{name}/".startswith(scope)]
        meant = {own: match_recording(own, below) or match_recording(own, names) for own in typed}
        rows = defaultdict(list)
        for row in logged:
            if row.recording is None or meant[row.recording]:
                rows[row.recording and meant[row.recording]].append(row)
        return _SortedRows(dict(rows), [own for own, name in meant.items() if name is None])
