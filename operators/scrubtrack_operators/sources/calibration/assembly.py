"""From parsed files and the user's choices to a checked rig."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import combinations

import numpy as np

from scrubtrack_operators.model.camera import Rig
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_CAMERAS
from scrubtrack_operators.sources.calibration.draft import Draft, Omission
from scrubtrack_operators.sources.calibration.formats import recognise
from scrubtrack_operators.sources.calibration.node import Node

_SAME_PLACE = 1e-6
_FAR_OFF = 20  # times the usual distance from the middle of the rig
_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Choices:
    """What a file can't say.

    Attributes:
        size: width and height of the cameras for which the file states none.
        cameras: names or patterns such as `hd_*` to keep; empty keeps all.
        rename: new names by old.
        prefix: goes before every name that `rename` leaves.
        undistorted: whether the videos are undistorted already. None means that they are not,
            unless the file describes both kinds, which is then an error.
    """

    size: tuple[int, int] | None = None
    cameras: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""
    undistorted: bool | None = None


@dataclass(frozen=True)
class Reading:
    """A rig, the name of the format that it came in, and sentences for the user about it."""

    rig: Rig
    format: str
    notes: tuple[str, ...]


def assemble(documents: Sequence[Node], source: str, choices: Choices) -> Reading:
    """The one rig in `documents`, in order of name. Messages call them together `source`."""
    format_, files = recognise(documents, source)
    listed = list(format_.read(files))
    omissions = [each for each in listed if isinstance(each, Omission)]
    drafts = [each for each in listed if isinstance(each, Draft)]
    drafts = _selected(drafts, choices.cameras, source)
    _check_count(drafts, omissions, source)
    drafts = _sized(_renamed(drafts, choices, source), choices.size)
    cameras = [_as_recorded(draft, choices.undistorted).camera() for draft in drafts]
    rig = Rig(tuple(sorted(cameras, key=lambda camera: camera.name)))
    if len(rig) > 1 and np.ptp(rig.centres, axis=0).max() < _SAME_PLACE:
        raise UserError(f"{source} puts every camera in one place. Calibrate their positions too.")
    notes = (format_.remark, *_unused(documents, files), *_omitted(omissions), *doubts(rig))
    return Reading(rig, format_.name, tuple(filter(None, notes)))


def _selected(drafts: list[Draft], patterns: Sequence[str], source: str) -> list[Draft]:
    names = [draft.name for draft in drafts]
    kept: set[str] = set()
    for pattern in patterns:
        matches = [name for name in names if name == pattern or fnmatchcase(name, pattern)]
        if not matches:
            raise _no_such_camera(pattern, names, source)
        kept.update(matches)
    return [draft for draft in drafts if draft.name in kept or not patterns]


def _check_count(drafts: list[Draft], omissions: list[Omission], source: str) -> None:
    if len(drafts) > MAX_CAMERAS:
        raise UserError(
            f"{source} gives {len(drafts)} cameras, over the limit of {MAX_CAMERAS}. Choose some "
            "by name or pattern with `scrubtrack calibration convert --cameras 'a,b,c*'`. They "
            f"are {_listed([draft.name for draft in drafts])}."
        )
    if not drafts:
        cause = f"{source} gives no camera."
        raise UserError(" ".join((cause, *_omitted(omissions))))


def _renamed(drafts: list[Draft], choices: Choices, source: str) -> list[Draft]:
    names = [draft.name for draft in drafts]
    for unknown in sorted(choices.rename.keys() - names):
        raise _no_such_camera(unknown, names, source)
    names = [choices.rename.get(name, choices.prefix + name) for name in names]
    [(commonest, uses)] = Counter(names).most_common(1)
    if uses > 1:
        raise UserError(f"{source} names {uses} cameras {commonest!r}. Give each its own name.")
    return [replace(draft, name=name) for draft, name in zip(drafts, names, strict=True)]


def _sized(drafts: list[Draft], size: tuple[int, int] | None) -> list[Draft]:
    if size is None or any(draft.size is None for draft in drafts):
        return [replace(draft, size=size) if draft.size is None else draft for draft in drafts]
    for draft in drafts:
        if draft.size is not None and tuple(draft.size) != size:
            width, height = draft.size
            raise draft.fault(
                f"was calibrated at {width:g}x{height:g}. Leave out --size, which is for files "
                "that state none"
            )
    return drafts


def _as_recorded(draft: Draft, undistorted: bool | None) -> Draft:
    if undistorted is None and draft.undistorted_matrix is not None:
        raise draft.fault(
            "is described both as recorded and after undistortion. Say which your videos are, "
            "with --distorted or --undistorted"
        )
    return draft.undistorted() if undistorted else draft


def _unused(documents: Sequence[Node], used: Sequence[Node]) -> Iterator[str]:
    """A camera whose only file is empty would otherwise vanish without a word."""
    if unused := sorted({each.file for each in documents} - {each.file for each in used}):
        yield f"Found no cameras in {_listed(unused)}."


def _omitted(omissions: list[Omission]) -> Iterator[str]:
    names = defaultdict(list)
    for omission in omissions:
        names[omission.reason].append(omission.name)
    for reason, alike in names.items():
        yield f"Left out {_listed(alike)}, because {reason}."


def doubts(rig: Rig) -> Iterator[str]:
    """What is possible, but is more often a mistake."""
    for one, other in combinations(rig, 2):
        if np.abs(one.centre - other.centre).max() < _SAME_PLACE:
            yield f"{one.name} and {other.name} are in the same place. Is one a copy of the other?"
    far = np.linalg.norm(rig.centres - np.median(rig.centres, axis=0), axis=1)
    for index in np.flatnonzero(far > _FAR_OFF * max(np.median(far), _SAME_PLACE)):
        yield f"{rig.names[index]} is far from the rest. Is its translation in another unit?"
    inwards = rig.centres.mean(axis=0) - rig.centres
    facing = np.sum(inwards * [camera.rotation[2] for camera in rig], axis=1)
    if (facing < -0.5 * np.linalg.norm(inwards, axis=1)).all():
        yield (
            "Every camera faces away from the others. If they really face each other, the file's "
            "axes are left-handed, as Unity's are: negate every translation that was written."
        )
    off_centre = [c.name for c in rig if np.abs(c.matrix[:2, 2] / c.size - 0.5).max() > 0.2]
    if off_centre:
        yield (
            f"The principal point of {_listed(off_centre)} is far from the picture's centre. Is "
            "the size right, and width first?"
        )


def _no_such_camera(name: str, names: list[str], source: str) -> UserError:
    likely = get_close_matches(name, names) or names
    return UserError(f"{source} has no usable camera {name!r}. It has {_listed(likely) or 'none'}.")


def _listed(names: Sequence[str]) -> str:
    """A long list is sampled evenly, so that each kind of camera in it is likely to show."""
    if len(names) <= _NAMES_SHOWN:
        return ", ".join(names)
    ordered = sorted(names)
    sample = np.linspace(0, len(names) - 1, _NAMES_SHOWN).astype(int)
    return f"{', '.join(ordered[i] for i in sample)} and {len(names) - _NAMES_SHOWN} more"
