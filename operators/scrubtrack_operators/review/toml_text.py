"""Change one value in TOML that somebody typed, and leave every other line as it is.

tomlkit is given one statement at a time. Given a whole file, it regroups tables of one name and
can put a new table in the midst of dotted keys, which changes what those mean.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import tomli
import tomlkit

# The keys down to a value. An entry of an array has its index.
KeyPath = tuple[str | int, ...]

_STRING = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_KEY = re.compile(rf"""\s*(\[*)((?:{_STRING}|[^"'=\]#])+)[=\]]""")
_COMMENT = re.compile(rf"""(?:{_STRING}|[^"'#])*(#.*)""")


@dataclass(frozen=True)
class _Statement:
    """A header, a key with its value, or a line with neither, whose `path` is empty.

    Attributes:
        table: the path of the header that it stands under. A header's is its own.
    """

    text: str
    table: KeyPath
    path: KeyPath

    @property
    def is_value(self) -> bool:
        return len(self.path) > len(self.table)


def put(text: str, path: KeyPath, value: object) -> str:
    """Set a value where it stands, or else beside its siblings, or else in a table at the end."""
    if (changed := _change_within(text, path, value)) is not None:
        return changed
    text = remove(text, path)
    statements, parent = list(_statements(text)), path[:-1]
    for index, sibling in reversed(list(enumerate(statements))):
        if _starts(sibling.path, parent) and _starts(parent, sibling.table):
            lines = [each.text for each in statements]
            lines.insert(index + 1, _assignment(path[len(sibling.table) :], value))
            return "".join(lines)
    return _with_table(text, f"[{_dotted(parent)}]", {str(path[-1]): value})


def append(text: str, array: str, entry: Mapping[str, object]) -> str:
    """Add an entry to an array of tables at the top level."""
    entries = tomli.loads(text).get(array, [])
    changed = _change_within(text, (array,), [*entries, entry])
    return changed or _with_table(text, f"[[{array}]]", entry)


def remove(text: str, path: KeyPath) -> str:
    """Take out whatever lies at or below `path`, but for its comments."""
    lines: list[str] = []
    for each in _statements(text):
        if _starts(each.path, path):
            comments = _comments(each.text)
            if not (each.is_value or comments) and lines[-1:] == ["\n"]:
                lines.pop()
            lines += comments
        elif each.is_value and _starts(path, each.path):
            lines.append(_rewritten(each, path, None))
        else:
            lines.append(each.text)
    return "".join(lines)


def _change_within(text: str, path: KeyPath, value: object) -> str | None:
    """None unless one statement holds the place of the value."""
    statements = list(_statements(text))
    holder = next((each for each in statements if each.is_value and _starts(path, each.path)), None)
    if holder is None:
        return None
    return "".join(
        _rewritten(each, path, value) if each is holder else each.text for each in statements
    )


def _rewritten(statement: _Statement, path: KeyPath, value: object) -> str:
    """The statement with the value at `path` set, or deleted if that is None."""
    document = tomlkit.parse(statement.text)
    *above, last = path[len(statement.table) :]
    within: Any = document
    for key in above:
        if isinstance(key, str) and key not in within:
            if value is None:
                return statement.text
            within[key] = tomlkit.inline_table()
        within = within[key]
    if value is not None:
        within[last] = _item(value)
    elif isinstance(last, int) or last in within:
        del within[last]
    text = document.as_string()
    return "".join(each for each in _comments(statement.text) if each.strip() not in text) + text


def _statements(text: str) -> Iterator[_Statement]:
    """`text` must be valid. A value ends with the first line at which it can be read."""
    table: KeyPath = ()
    entries = Counter[KeyPath]()
    lines = (f"{line}\n" for line in text.removesuffix("\n").split("\n") if text)
    for line in lines:
        found = _KEY.match(line)
        if found is None:
            yield _Statement(line, table, ())
        elif found[1]:
            table = _keys(found[2])
            if found[1] == "[[":
                entries[table] += 1
            if table[:1] in entries:
                table = (table[0], entries[table[:1]] - 1, *table[1:])
            yield _Statement(line, table, table)
        else:
            while not _is_whole(line):
                line += next(lines)
            yield _Statement(line, table, (*table, *_keys(found[2])))


def _is_whole(statement: str) -> bool:
    try:
        tomli.loads(statement)
    except tomli.TOMLDecodeError:
        return False
    return True


def _keys(dotted: str) -> KeyPath:
    keys, nested = [], tomli.loads(f"{dotted} = 0")
    while nested:
        [(key, nested)] = nested.items()
        keys.append(key)
    return tuple(keys)


def _starts(path: KeyPath, prefix: KeyPath) -> bool:
    return path[: len(prefix)] == prefix


def _comments(text: str) -> list[str]:
    return [f"{found[1]}\n" for line in text.split("\n") if (found := _COMMENT.match(line))]


def _with_table(text: str, header: str, values: Mapping[str, object]) -> str:
    before = text.removesuffix("\n") + "\n\n" if text else ""
    return f"{before}{header}\n" + "".join(_assignment((key,), values[key]) for key in values)


def _assignment(keys: KeyPath, value: object) -> str:
    return f"{_dotted(keys)} = {_item(value).as_string()}\n"


def _dotted(keys: KeyPath) -> str:
    return ".".join(tomlkit.key(str(key)).as_string() for key in keys)


def _item(value: Any) -> tomlkit.items.Item:
    """As it is written on one line."""
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items()})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    item: tomlkit.items.Item = tomlkit.item(value)
    return item
