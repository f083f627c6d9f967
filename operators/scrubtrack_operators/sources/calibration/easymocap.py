"""EasyMocap's `intri.yml` and `extri.yml`: keys such as `K_<name>`, world to camera, metres."""

from collections.abc import Iterator, Sequence

from scrubtrack_operators.sources.calibration.draft import Draft, Omission
from scrubtrack_operators.sources.calibration.node import Node
from scrubtrack_operators.sources.calibration.pairing import only_one


def recognises(document: Node) -> bool:
    return "names" in document and (_holds(document, "K_") or _holds(document, "T_"))


def read(documents: Sequence[Node]) -> Iterator[Draft | Omission]:
    lenses = only_one([d for d in documents if _holds(d, "K_")], "intri.yml", documents[0])
    poses = only_one([d for d in documents if _holds(d, "T_")], "extri.yml", documents[0])
    placed = _names(poses)
    for name in sorted({*_names(lenses)} - {*placed}):
        yield Omission(name, "the extrinsics give no position")
    for name in placed:
        # EasyMocap writes 0 or -1 for a size that it doesn't know.
        size = [lenses.get(f"{side}_{name}", 0).number() for side in "WH"]
        yield Draft(
            file=lenses.file,
            name=name,
            size=size if min(size) > 0 else None,
            matrix=lenses[f"K_{name}"].array(3, 3),
            distortions=lenses.first(f"dist_{name}", f"D_{name}").vector(),
            rotation=poses.first(f"R_{name}", f"Rot_{name}").rotation(),
            translation=poses[f"T_{name}"].array(3),
        )


def _holds(document: Node, prefix: str) -> bool:
    return any(key.startswith(prefix) for key in document.entries())


def _names(document: Node) -> list[str]:
    return [name.text() for name in document["names"].elements() if name.text() != "none"]
