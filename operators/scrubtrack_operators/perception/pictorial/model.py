"""A flexible mixture of parts, and its file of plain arrays."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.limits import MAX_JOINTS
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.cells import LENGTHS, Descriptor

# It covers the descriptors' constants too, since templates mean nothing under other ones.
FORMAT_VERSION = 1
NO_PARENT = -1
MAX_TYPES = 32

_VERSION_KEY = "scrubtrack_parts_format"
_MAX_BYTES = 2**28
_SPAN_CELLS = (4, 64)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The terms of the paper's eq. 1 for J parts of T types, as float32. Lengths are in cells.

    Attributes:
        parent: (J,) int64, and `NO_PARENT` for the root, whose last three terms are unused.
        templates: (J, T, S, S, K) weights of the S × S cells round a part. S is odd.
        bias: (J, T).
        anchors: (J, T, 2) x and y from its parent to where a part of that type usually is.
        springs: (J, T, 4) weights of dx, dx², dy and dy², the part's offset from its anchor.
        cooccurrence: (J, T, T) by the part's type and then its parent's.
    """

    parent: Ints
    templates: Floats
    bias: Floats
    anchors: Floats
    springs: Floats
    cooccurrence: Floats

    @cached_property
    def order(self) -> Ints:
        """The parts from the root outwards, so that each comes after its parent."""
        order = [NO_PARENT]
        for part in order:
            order += np.flatnonzero(self.parent == part).tolist()
        return np.array(order[1:], np.int64)

    @property
    def root(self) -> int:
        return int(self.order[0])

    @property
    def reach(self) -> int:
        """The cells that a template covers on each side of its part."""
        return int(self.templates.shape[2]) // 2


@dataclass(frozen=True, eq=False)
class Components:
    """The K directions, among a cell's F numbers, that templates are made of.

    Attributes:
        mean: (F,) float32.
        basis: (F, K) float32.
    """

    mean: Floats
    basis: Floats

    def of(self, cells: Floats) -> Floats:
        """(H, W, K) from (H, W, F)."""
        flat = cells.reshape(-1, len(self.mean)) @ self.basis - self.mean @ self.basis
        return np.asarray(flat.reshape(*cells.shape[:2], -1))


@dataclass(frozen=True, eq=False)
class Odds:
    """The logistic regressions that turn a pose's score into probabilities.

    Attributes:
        person: (2,) weights of 1 and the score, for its being a person.
        joints: (J, 3) weights of 1, the score and a joint's support, for the joint's being right.
    """

    person: Floats
    joints: Floats

    @classmethod
    def of_margin(cls, joints: int) -> "Odds":
        """What the SVM's margin suggests, before anything is measured."""
        return cls(np.array([0.0, 4.0]), np.tile([-2.0, 1.0, 3.0], (joints, 1)))


@dataclass(frozen=True, eq=False)
class PartsModel:
    """All that is needed to find people. Each joint of `skeleton` is a part.

    Attributes:
        span_cells: the longer side of the box round the joints of a usual pose.
    """

    skeleton: Skeleton
    descriptors: tuple[Descriptor, ...]
    components: Components
    span_cells: float
    mixture: Mixture
    odds: Odds

    @property
    def needs_colour(self) -> bool:
        return "ihog" in self.descriptors

    @property
    def needs_depth(self) -> bool:
        return any(name != "ihog" for name in self.descriptors)

    def to_bytes(self) -> bytes:
        """The contents of its `.npz` file, which are the same for the same model."""
        arrays: dict[str, Any] = {
            _VERSION_KEY: FORMAT_VERSION,
            "joints": self.skeleton.joints,
            "descriptors": self.descriptors,
            "mean": self.components.mean,
            "basis": self.components.basis,
            "span_cells": float(self.span_cells),
            "person_odds": self.odds.person,
            "joint_odds": self.odds.joints,
        }
        arrays |= {field.name: getattr(self.mixture, field.name) for field in fields(Mixture)}
        np.savez(file := io.BytesIO(), **arrays)
        return file.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "PartsModel":
        """Nothing in the file is executed. Raises `UserError` unless it is a whole, sound model."""
        try:
            arrays = _read_arrays(Path(path))
            if (version := _take(arrays, _VERSION_KEY, "iu").item()) != FORMAT_VERSION:
                raise UserError(
                    f"{path} is a parts model of format {version}, and this scrubtrack reads "
                    f"format {FORMAT_VERSION}. Train it again, or use the version that made it."
                )
            return _model_of(arrays)
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise UserError(f"{path} can't be read ({error.strerror}). Check the path.") from None
        except _DAMAGE as error:
            raise UserError(
                f"{path} is damaged, or is not a parts model ({error}). Copy it again, or make "
                "one with `scrubtrack train parts`."
            ) from None


# What zipfile and numpy raise between them. A header may also claim an array larger than memory.
_DAMAGE = ValueError, OSError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error


def _read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
            raise ValueError(f"it holds over {_MAX_BYTES >> 20} MB")
        # Reading a member whole checks its CRC.
        contents = {name.removesuffix(".npy"): archive.read(name) for name in archive.namelist()}
    return {
        name: np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        for name, content in contents.items()
    }


def _take(
    arrays: Mapping[str, NDArray[Any]], name: str, kinds: str, *shape: int | None
) -> NDArray[Any]:
    """The array `name`, if its dtype is of one of `kinds`. None in `shape` is any size but 0."""
    if name not in arrays:
        raise ValueError(f"it has no `{name}`")
    array = arrays[name]
    sizes = zip(shape, array.shape, strict=False)
    fits = array.ndim == len(shape) and all(wanted in (None, size) for wanted, size in sizes)
    if array.dtype.kind not in kinds or not array.size or not fits:
        raise ValueError(f"its `{name}` is {array.dtype} of shape {array.shape}")
    if kinds == "f" and not (np.abs(array) < 1e3).all():
        raise ValueError(f"its `{name}` has a number that is huge or not finite")
    return array.astype(np.float32, order="C") if kinds == "f" else array


def _model_of(arrays: Mapping[str, NDArray[Any]]) -> PartsModel:
    joints = tuple(_take(arrays, "joints", "U", None).tolist())
    named = {joint for joint in joints if re.fullmatch(r"\w+", joint)}
    if not len(joints) == len(named) <= MAX_JOINTS:
        raise ValueError("its joints don't each have a plain name of their own")
    descriptors = tuple(_take(arrays, "descriptors", "U", None).tolist())
    if unknown := set(descriptors) - set(LENGTHS):
        raise ValueError(f"it has the descriptor {min(unknown)!r}")
    span_cells = float(_take(arrays, "span_cells", "f"))
    if not _SPAN_CELLS[0] <= span_cells <= _SPAN_CELLS[1]:
        raise ValueError(f"its people span {span_cells:g} cells")
    odds = Odds(
        _take(arrays, "person_odds", "f", 2), _take(arrays, "joint_odds", "f", len(joints), 3)
    )
    if odds.person[1] <= 0:
        raise ValueError("its odds don't rise with the score")
    mean = _take(arrays, "mean", "f", sum(LENGTHS[name] for name in descriptors))
    components = Components(mean, _take(arrays, "basis", "f", len(mean), None))
    mixture = _mixture_of(arrays, len(joints), components.basis.shape[1])
    return PartsModel(Skeleton(joints), descriptors, components, span_cells, mixture, odds)


def _mixture_of(arrays: Mapping[str, NDArray[Any]], parts: int, length: int) -> Mixture:
    templates = _take(arrays, "templates", "f", parts, None, None, None, length)
    types, height, width = templates.shape[1:4]
    if types > MAX_TYPES or height != width or width % 2 == 0:
        raise ValueError(f"its `templates` have the shape {templates.shape}")
    mixture = Mixture(
        parent=_take(arrays, "parent", "i", parts).astype(np.int64),
        templates=templates,
        bias=_take(arrays, "bias", "f", parts, types),
        anchors=_take(arrays, "anchors", "f", parts, types, 2),
        springs=_take(arrays, "springs", "f", parts, types, 4),
        cooccurrence=_take(arrays, "cooccurrence", "f", parts, types, types),
    )
    if len(mixture.order) != parts or np.count_nonzero(mixture.parent == NO_PARENT) != 1:
        raise ValueError("its parts are not a tree")
    if (mixture.springs[..., 1::2] >= 0).any():
        raise ValueError("one of its springs doesn't pull")
    return mixture
