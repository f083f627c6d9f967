"""Edits to the zones, doors and points in a `scrubtrack.toml`."""

from collections.abc import Collection

import tomli

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.review.edits import Draw, Erase, RoomEdit
from scrubtrack_operators.review.toml_text import KeyPath, put, remove
from scrubtrack_operators.sources.text import validate


def edit_room(
    text: str, edit: RoomEdit, study: StudySettings, inherited: Collection[str]
) -> tuple[str, str]:
    """The file's new text, and what was done in words.

    Args:
        study: the settings that apply now.
        inherited: the names in the edit's table that other files would give this one.
    """
    noun = edit.table.removesuffix("s")
    if isinstance(edit, Erase):
        return _erase(text, edit.table, edit.name, inherited), f"Removed the {noun} {edit.name}"
    if edit.name != edit.replaces and edit.name in getattr(study, edit.table):
        raise UserError(f"There is a {noun} named {edit.name} already. Choose another name.")
    if edit.replaces not in (None, edit.name):
        text = _erase(text, edit.table, edit.replaces, inherited)
    return _draw(text, edit), f"{'Adjusted' if edit.replaces else 'Added'} the {noun} {edit.name}"


def _erase(text: str, table: str, name: str, inherited: Collection[str]) -> str:
    return put(text, (table, name), False) if name in inherited else remove(text, (table, name))


def _draw(text: str, edit: Draw) -> str:
    path: KeyPath = (edit.table, edit.name)
    values: dict[str, object] = {
        "zones": {"corners": edit.places},
        "doors": {"posts": edit.places} | ({"inside": edit.inside} if edit.inside else {}),
        "points": {"at": (*edit.places[0], edit.height_m)},
    }[edit.table]  # type: ignore[assignment]
    validate(StudySettings, {edit.table: {edit.name: values}}, "As it is drawn")
    is_table = isinstance(tomli.loads(text).get(edit.table, {}).get(edit.name), dict)
    if not is_table and edit.table != "doors":
        return put(text, path, *values.values())
    text = text if is_table else remove(text, path)
    for key, value in values.items():
        text = put(text, (*path, key), value)
    return text
