"""A program that follows the manual of the first release finds every name that it uses."""

import inspect
import json
import tomllib
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

import pyarrow.parquet as pq
import pytest
import typer
from pydantic import BaseModel

import scrubtrack
from scrubtrack.archive.settings import Settings
from scrubtrack.cli.main import app

DOCUMENTED = tomllib.loads(Path(__file__).with_name("documented.toml").read_text())


def each_of(table):
    rows = {owner: set(names.split()) for owner, names in DOCUMENTED[table].items()}
    return pytest.mark.parametrize(("owner", "names"), rows.items(), ids=list(rows))


@each_of("commands")
def test_commands_keep_their_options(owner, names):
    command = typer.main.get_command(app)
    for word in owner.split():
        command = command.commands[word]
    assert names <= {name for each in command.params for name in each.opts + each.secondary_opts}


@each_of("settings")
def test_tables_of_settings_keep_their_keys(owner, names):
    def tables_in(annotation):
        if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
            return [annotation]
        return [table for inner in get_args(annotation) for table in tables_in(inner)]

    table = Settings
    for key in filter(None, owner.split(".")):
        [table] = tables_in(table.model_fields[key].annotation)
    assert names <= table.model_fields.keys()


@each_of("functions")
def test_functions_keep_their_parameters(owner, names):
    assert names <= inspect.signature(getattr(scrubtrack, owner)).parameters.keys()


@each_of("classes")
def test_classes_keep_their_attributes(owner, names):
    kind = resolve_name(owner)
    declared = fields(kind) if is_dataclass(kind) else ()
    assert names <= {*dir(kind), *(each.name for each in declared)}


def test_a_new_result_has_every_table_column_and_type_of_a_released_one(released, work):
    old, new = released / "OUT", released / "new"
    assert scrubtrack.run(released / "archive", new, only=["lab1"]).ok
    assert [each.reason for each in scrubtrack.analyze(new)] == [None]

    tables = [old / "recordings.parquet", *(old / "lab1/keypoints").glob("*.parquet")]
    assert len(tables) == 12
    for table in tables:
        assert set(pq.read_schema(table)) <= set(pq.read_schema(new / table.relative_to(old))), (
            table
        )
    before, after = (
        json.loads((out / "lab1/keypoints/manifest.json").read_text()) for out in (old, new)
    )
    assert before.keys() <= after.keys()
    assert before["floor"].keys() <= after["floor"].keys()
