"""One spelling for each name that users type, so that `Nurse` and `nurse` are one group."""

from collections.abc import Iterable


class Spellings:
    """Maps a name to the first of `typed` that differs from it only in capitals and spaces."""

    def __init__(self, kind: str, typed: Iterable[str]) -> None:
        self._first: dict[str, str] = {}
        self.notes = [
            f"The {kind} {name!r} is counted as {first!r}."
            for name in dict.fromkeys(typed)
            if (first := self._first.setdefault(plain(name), name)) != name
        ]

    def __getitem__(self, name: str) -> str:
        return self._first.get(plain(name), name)


def plain(name: str) -> str:
    """What the spellings of a name share."""
    return " ".join(name.replace("_", " ").casefold().split())
