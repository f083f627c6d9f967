"""Which camera a file or a folder belongs to, by its name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Self

from scrubtrack_operators.sources.names import depth_label, without_times
from scrubtrack_operators.sources.settings import InputSettings

_LIKE_A_CAMERA = re.compile(
    r"(camera|cam|channel|ch|view|gopro|kinect)"
    r"([-_ ]?\d+|[-_ ]([a-z]|left|right|front|back|side|top|door|head|foot))(_json)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CameraNames:
    """The cameras that a calibration or the settings name.

    Attributes:
        files: what the recorder calls a camera, for those whose settings say.
    """

    names: tuple[str, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Sequence[str], settings: InputSettings) -> Self:
        files = {name: own.files for name, own in settings.cameras.items() if own.files}
        return cls(tuple(names), files)

    def owners(self, label: str) -> list[str]:
        """The cameras whose colour, keypoints or depth is called `label`. A mosaic has several."""
        if mapped := [name for name, files in self.files.items() if _is_called(label, files)]:
            return mapped
        found = owner(label, [name for name in self.names if name not in self.files])
        return [found] if found else []

    def camera_of(self, name: str) -> str:
        """The camera that a name in a table stands for; the name itself if none does."""
        owners = self.owners(name)
        return owners[0] if len(owners) == 1 else name

    def may_own(self, label: str) -> bool:
        """So that a recording is still found when no calibration names its cameras."""
        return bool(self.owners(label)) or is_like_a_camera(label)


def camera_named(label: str, names: Sequence[str]) -> str | None:
    """The one of `names` that `label` means, whatever its case, separators and Unicode form."""
    if label in names:
        return label
    # Pose2Sim calls the folder of cam01's keypoints cam01_json.
    meant = (_folded(label), _folded(label.removesuffix("_json")))
    alike = [name for name in names if _folded(name) in meant]
    return alike[0] if len(alike) == 1 else None


def is_depth(label: str, names: Sequence[str]) -> bool:
    """Whether `label` is like `cam1.depth`, and is not itself the name of a camera."""
    return depth_label(without_times(label)) is not None and camera_named(label, names) is None


def owner(label: str, names: Sequence[str]) -> str | None:
    """The one of `names` whose colour, keypoints or depth is called `label`."""
    return owner_by_bare_name(label, names) or camera_named(own_name(label), names)


def owner_by_bare_name(label: str, names: Sequence[str]) -> str | None:
    """The same, if `label` holds no time beside the name."""
    return camera_named(label, names) or camera_named(depth_label(label) or label, names)


def own_name(label: str) -> str:
    """What a camera is called where nothing but its files name it."""
    name = without_times(label) or label
    return (depth_label(name) or name).removesuffix("_json")


def own_names(labels: Sequence[str]) -> set[str]:
    """The cameras that files are of, where nothing else names any.

    Files that differ in their times alone are one camera's segments if they are named like a
    camera's, or if the other files are such too. Else they are of phones that name files alike.
    """
    counts = Counter(own_name(label) for label in labels if not is_depth(label, ()))
    are_segments = len(counts) > 1 and min(counts.values()) > 1
    return {
        name if counts[name] <= 1 or are_segments or is_like_a_camera(name) else bare
        for label in labels
        for name, bare in [(own_name(label), (depth_label(label) or label).removesuffix("_json"))]
    }


def is_like_a_camera(label: str) -> bool:
    return bool(_LIKE_A_CAMERA.fullmatch(own_name(label)))


def _is_called(label: str, files: str) -> bool:
    """Whether `files` is a pattern for `label`, or whole words of it: ch1 is not in ch12."""
    label, files = label.casefold(), files.casefold()
    stem = re.sub(r"\.[a-z][a-z0-9]{1,3}$", "", files)  # users may give an extension
    words = rf"(?<![^\W_]){re.escape(stem)}(?![^\W_])"
    return (
        fnmatchcase(label, stem) or bool(re.search(words, without_times(label))) or label == files
    )


def _folded(name: str) -> str:
    return re.sub("[-_ ]", "", unicodedata.normalize("NFC", name).casefold())
