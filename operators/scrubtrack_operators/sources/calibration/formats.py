"""The table of formats, and which of them some files are in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.calibration import (
    anipose,
    association_4d,
    azure_kinect,
    caliscope,
    easymocap,
    mvor,
    opencv,
    panoptic,
    qualisys,
    voxelpose,
)
from scrubtrack_operators.sources.calibration.draft import Draft, Omission
from scrubtrack_operators.sources.calibration.node import Node

Cameras = Iterable[Draft | Omission]


@dataclass(frozen=True)
class Format:
    """A way to write a calibration.

    Attributes:
        recognises: whether a file belongs to this format.
        read: the cameras in all the files that do.
        remark: what whoever converts such a file should know.
    """

    name: str
    recognises: Callable[[Node], bool]
    read: Callable[[Sequence[Node]], Cameras]
    remark: str | None = None


def _one_file(read: Callable[[Node], Cameras]) -> Callable[[Sequence[Node]], Cameras]:
    def read_the_only_one(documents: Sequence[Node]) -> Cameras:
        if len(documents) > 1:
            raise _ambiguous(documents[0], documents[1])
        return read(documents[0])

    return read_the_only_one


_NO_UNIT = "The file states no unit, so lengths are unchanged. `run` infers it from the people."

# A file is in the first format that recognises it.
FORMATS = (
    Format("Caliscope", caliscope.recognises, _one_file(caliscope.read)),
    Format("Anipose or Pose2Sim", anipose.recognises, _one_file(anipose.read), _NO_UNIT),
    Format("EasyMocap", easymocap.recognises, easymocap.read),
    Format("Azure Kinect", azure_kinect.recognises, azure_kinect.read),
    Format("Panoptic", panoptic.recognises, _one_file(panoptic.read)),
    Format("VoxelPose", voxelpose.recognises, _one_file(voxelpose.read)),
    Format("4D Association", association_4d.recognises, _one_file(association_4d.read)),
    Format("MVOR", mvor.recognises, _one_file(mvor.read), mvor.REMARK),
    Format("Qualisys", qualisys.recognises, _one_file(qualisys.read)),
    Format("OpenCV", opencv.recognises, opencv.read, _NO_UNIT),
)


def recognise(documents: Iterable[Node], source: str) -> tuple[Format, list[Node]]:
    """The format of the one calibration among `documents`, and the files that make it up."""
    found: dict[Format, list[Node]] = {}
    for document in documents:
        if format_ := next((each for each in FORMATS if each.recognises(document)), None):
            found.setdefault(format_, []).append(document)
    if not found:
        raise UserError(
            f"{source} holds no calibration in a known format "
            f"({', '.join(each.name for each in FORMATS)}). Write a TOML table for each camera, "
            "with name, size, matrix, distortions, rotation and translation."
        )
    if len(found) > 1:
        first, second, *_ = found.values()
        raise _ambiguous(first[0], second[0])
    return found.popitem()


def _ambiguous(first: Node, second: Node) -> UserError:
    return UserError(f"{first} and {second} are separate calibrations. Name only one of them.")
