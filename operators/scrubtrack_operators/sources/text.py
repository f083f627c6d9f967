"""The text files that users type, and messages about what is wrong in them."""

import re
import tomllib
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_TEXT_FILE_BYTES

M = TypeVar("M", bound=BaseModel)

# TOML and YAML are parsed in Python, at seconds a megabyte. This much holds some 400 cameras.
MAX_SLOW_BYTES = 256 * 2**10
# tomllib needs time and memory in the square of the number of parts in a dotted key.
_MAX_DOTS_A_LINE = 256
# Any but the point of a number in a list: a polygon on one line has many of those.
_DOT = re.compile(r"\.(?![\deE+-]+ *[,\]])")


def read_text(file: BinaryIO, name: str, max_bytes: int = MAX_TEXT_FILE_BYTES) -> str:
    """The text of `file`, which messages call `name`."""
    data = file.read(max_bytes + 1)
    require_within(len(data), max_bytes, name)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from None


def require_within(size_bytes: int, max_bytes: int, name: str) -> None:
    if size_bytes > max_bytes:
        limit = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes >> 10} KB"
        raise UserError(f"{name} is over the limit of {limit}. Take out what is not needed.")


def parse_toml(text: str) -> dict[str, Any]:
    """As `tomllib.loads`, but what would take long is a `ValueError` too."""
    if any(len(_DOT.findall(line)) > _MAX_DOTS_A_LINE for line in text.split("\n")):
        raise ValueError(f"a line holds over {_MAX_DOTS_A_LINE} dots")
    return tomllib.loads(text)


def read_toml(file: BinaryIO, name: str) -> dict[str, Any]:
    """The tables in `file`, which messages call `name`."""
    text = read_text(file, name, MAX_SLOW_BYTES)
    try:
        return parse_toml(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} is not valid TOML: {error}.") from None


def validate(model: type[M], values: object, where: str) -> M:
    """`values` as a `model`, or an error that names `where` they came from and the faulty key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"])
        cause = {
            "missing": f"`{key}` is missing",
            "extra_forbidden": f"`{key}` is not a known key. Check its spelling and its table",
            "value_error": fault["msg"].removeprefix("Value error, "),
        }.get(fault["type"], f"`{key}` is wrong. {fault['msg']}")
        raise UserError(f"{where}: {cause}.") from None
