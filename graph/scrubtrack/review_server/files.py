"""Which file below OUT an edit goes to, and what it makes of that file."""

import codecs
import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Literal

from scrubtrack.archive.settings import SETTINGS_FILE
from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.result import Result
from scrubtrack.results.study_settings import settings_of_run
from scrubtrack.results.typed_files import (
    Level,
    TypedFiles,
    levels_in_out,
    own_files,
    read_file,
)
from scrubtrack.review_server.history import Change, read_if_there
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import CORRECTIONS, PHASES
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.analysis.anchors import anchor_of, frame_change
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.edits import Draw, PeopleEdit, PhaseEdit, RoomEdit
from scrubtrack_operators.review.finding import PersonFinder
from scrubtrack_operators.review.people import corrections_text, edit_people
from scrubtrack_operators.review.phases import edit_phases
from scrubtrack_operators.review.room import edit_room
from scrubtrack_operators.sources.text import decoded, read_toml

Scope = Literal["room", "recording"]

_NEIGHBOURS_COMPARED = 20


def room_change(analyzer: Analyzer, edit: RoomEdit, scope: Scope) -> Change:
    """In the room's file, unless the recording's own has that name and would hide the edit."""
    result, memory = analyzer.result, analyzer.inputs.memory
    files = [_file(level, SETTINGS_FILE) for level in levels_in_out(result)]
    layers = [read_file(file, read_toml) if file.exists() else {} for file in files]
    layers += [memory.config, memory.archive.settings, settings_of_run(result)]
    names = {edit.name, edit.replaces} if isinstance(edit, Draw) else {edit.name}
    is_own = scope == "recording" or len(files) == 1 or names & layers[0].get(edit.table, {}).keys()
    index = 0 if is_own else 1
    inherited = {name for tables in layers[index + 1 :] for name in tables.get(edit.table, ())}
    editing = partial(edit_room, edit=edit, study=analyzer.inputs.study, inherited=inherited)
    return _change(files[index], editing)


def people_change(analyzer: Analyzer, edit: PeopleEdit, finder: PersonFinder) -> Change:
    """A file in OUT takes the place of the archive's, and so begins as a copy of it."""
    result, corrections = analyzer.result, analyzer.inputs.corrections
    in_out, in_archive = own_files(result, CORRECTIONS)
    return _change(
        in_out or result.location / CORRECTIONS,
        partial(edit_people, edit=edit, corrections=corrections, finder=finder),
        lambda: in_archive.read() if in_archive else corrections_text(corrections).encode(),
    )


def phase_change(analyzer: Analyzer, edit: PhaseEdit) -> Change:
    result = analyzer.result
    file = _file(levels_in_out(result)[0], PHASES)
    if given := analyzer.inputs.phases_file:
        raise UserError(
            f"Its phases come from --phases {given}. Edit that file, or do without it by "
            "`scrubtrack analyze --forget`."
        )
    if file.name.casefold().endswith(".xlsx"):
        raise UserError(f"Its phases come from {file}. Edit that workbook, or save it as {PHASES}.")
    phases = analyzer.workflow.phases
    return _change(
        file,
        partial(edit_phases, edit=edit, phases=phases, recording=result.name, clock=result.clock),
    )


def usual_scope(result: Result) -> Scope:
    """The room, unless a recording beside this one has other cameras, and so is elsewhere."""
    own, room = anchor_of(result.rig, result.floor), result.location.parents[0]
    for name in room.listing().folders[:_NEIGHBOURS_COMPARED]:
        with suppress(UserError, OSError):  # it holds no result
            other = Result(ResultFolder(room / name))
            if frame_change(own, anchor_of(other.rig, other.floor)) is None:
                return "recording"
    return "room"


def _file(level: Level, name: str) -> StoragePath:
    return TypedFiles().find(level, name, []) or level.folder / name


def _change(
    file: StoragePath, edit: Callable[[str], tuple[str, str]], begin: Callable[[], bytes] = bytes
) -> Change:
    """The file keeps its line ends. It becomes UTF-8, marked as such where Excel needs that."""
    before = read_if_there(file)
    typed = begin() if before is None else before
    text, description = edit(io.StringIO(decoded(typed) if typed else "", newline=None).read())
    if b"\r" in typed:
        text = text.replace("\n", "\r\n")
    is_sheet = "toml" not in file.name.casefold()
    is_marked = typed.startswith(codecs.BOM_UTF8) or (is_sheet and not text.isascii())
    return Change(description, file, before, text.encode("utf-8-sig" if is_marked else "utf-8"))
