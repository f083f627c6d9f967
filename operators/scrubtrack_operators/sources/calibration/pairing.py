"""For the formats that keep lenses and positions in separate files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration.node import Node


def by_camera(documents: Iterable[Node], name: Callable[[Node], str]) -> dict[str, list[Node]]:
    groups = defaultdict(list)
    for document in documents:
        groups[name(document)].append(document)
    return groups


def only_one(found: Sequence[Node], wanted: str, partner: Node) -> Node:
    """The one file in `found`. Messages call it `wanted`, and say that it goes with `partner`."""
    if not found:
        raise UserError(
            f"{partner} is half of a calibration and lacks its {wanted}. Put both in one folder, "
            "and name that folder."
        )
    if len(found) > 1:
        raise UserError(
            f"{found[0]} and {found[1]} could each be the {wanted}. Name a folder that holds only "
            "one of them."
        )
    return found[0]
