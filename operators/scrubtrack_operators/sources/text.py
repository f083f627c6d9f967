"""The text files that users type, and messages about what is wrong in them."""

from typing import Any, BinaryIO, TypeVar

import tomli
from pydantic import BaseModel, ValidationError

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_TEXT_FILE_BYTES

M = TypeVar("M", bound=BaseModel)

# TOML and YAML are parsed in Python, at seconds a megabyte. This much holds some 400 cameras.
MAX_SLOW_BYTES = 256 * 2**10


def read_text(file: BinaryIO, name: str, max_bytes: int = MAX_TEXT_FILE_BYTES) -> str:
    """The text of `file`, which messages call `name`."""
    data = file.read(max_bytes + 1)
    require_within(len(data), max_bytes, name)
    return decoded(data)


def decoded(data: bytes) -> str:
    """Text as editors and spreadsheets save it: by its byte order mark, else UTF-8, else ANSI."""
    from bs4.dammit import UnicodeDammit

    return (
        UnicodeDammit(data or b"\n", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    )


def require_within(size_bytes: int, max_bytes: int, name: str) -> None:
    if size_bytes > max_bytes:
        limit = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes >> 10} KB"
        raise UserError(f"{name} is over the limit of {limit}. Take out what is not needed.")


def read_toml(file: BinaryIO, name: str) -> dict[str, Any]:
    """The tables in `file`, which messages call `name`."""
    text = read_text(file, name, MAX_SLOW_BYTES)
    try:
        return tomli.loads(text)  # unlike tomllib, it limits the parts of a dotted key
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
