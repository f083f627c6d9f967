"""The TOML files that users type, and messages about what is wrong in them."""

import tomllib
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_TEXT_FILE_BYTES

M = TypeVar("M", bound=BaseModel)


def read_toml(file: BinaryIO, name: str) -> dict[str, Any]:
    """The tables in `file`, which messages call `name`."""
    data = file.read(MAX_TEXT_FILE_BYTES + 1)
    if len(data) > MAX_TEXT_FILE_BYTES:
        raise UserError(f"{name} is over the limit of {MAX_TEXT_FILE_BYTES // 2**20} MB.")
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from None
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
