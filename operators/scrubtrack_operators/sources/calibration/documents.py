"""Parse TOML, JSON, YAML and XML that may be damaged or hostile.

OpenCV's files don't go through `cv2.FileStorage`, whose parser is native code.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, BinaryIO
from xml.parsers.expat import ExpatError

import tomli
import xmltodict
import yaml

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_TEXT_FILE_BYTES
from scrubtrack_operators.sources.calibration.node import Node
from scrubtrack_operators.sources.text import MAX_SLOW_BYTES, read_text, require_within


def _json(text: str) -> object:
    return json.loads(text, object_pairs_hook=_table)


def _xml(text: str) -> object:
    return xmltodict.parse(text.lstrip(), attr_prefix="", disable_entities=True)


def _yaml(text: str) -> object:
    try:
        # OpenCV's first line, `%YAML:1.0`, is not YAML.
        return yaml.load(re.sub(r"%YAML[: ][\d.]+", "", text, count=1), _PlainYaml)
    except yaml.MarkedYAMLError as error:
        line = f" (at line {error.problem_mark.line + 1})" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{line}") from None


class _PlainYaml(yaml.BaseLoader):
    """Builds strings, lists and tables whatever the tags say, and takes no aliases."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise ValueError("it uses an alias (*name), which must be written out")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        table = super().construct_mapping(node, deep)
        _refuse_repeats(key.value for key, _ in node.value)
        return table


def _table(pairs: list[tuple[str, object]]) -> dict[str, object]:
    table = dict(pairs)
    if len(table) < len(pairs):
        _refuse_repeats(key for key, _ in pairs)
    return table


def _refuse_repeats(keys: Iterable[str]) -> None:
    for key, uses in Counter(keys).items():
        if uses > 1:
            raise ValueError(f"the key {key!r} is given {uses} times")


@dataclass(frozen=True)
class _Syntax:
    name: str
    parse: Callable[[str], object]
    openings: tuple[str, ...]
    suffixes: tuple[str, ...]
    max_bytes: int


_TOML = _Syntax("TOML", tomli.loads, (), (".toml",), MAX_SLOW_BYTES)
_SYNTAXES = (
    _TOML,
    _Syntax("JSON", _json, ("{",), (".json",), MAX_TEXT_FILE_BYTES),
    _Syntax("XML", _xml, ("<",), (".xml", ".qca", ".qca.txt"), MAX_TEXT_FILE_BYTES),
    _Syntax("YAML", _yaml, ("%YAML", "---"), (".yml", ".yaml"), MAX_SLOW_BYTES),
)
SUFFIXES = tuple(suffix for syntax in _SYNTAXES for suffix in syntax.suffixes)


def read_document(file: BinaryIO, name: str) -> Node:
    """All that is in `file`. `name` is its path, which messages show."""
    text = read_text(file, name)
    syntax = _syntax(text, name)
    require_within(len(text.encode()), syntax.max_bytes, name)
    try:
        return Node(syntax.parse(text), name)
    except RecursionError:
        raise UserError(f"{name} is nested too deeply to be a calibration.") from None
    except (ValueError, OverflowError, ExpatError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise UserError(f"{name} can't be read as {syntax.name}: {cause}.") from None


def path_of(document: Node) -> PurePath:
    """For the formats that name a camera by its file or its folder."""
    return PurePath(document.file)


def _syntax(text: str, name: str) -> _Syntax:
    by_content = [each for each in _SYNTAXES if text.lstrip().startswith(each.openings)]
    by_name = [each for each in _SYNTAXES if name.lower().endswith(each.suffixes)]
    return (by_content or by_name or [_TOML])[0]
