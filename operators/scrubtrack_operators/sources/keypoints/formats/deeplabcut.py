"""DeepLabCut's predictions, as CSV or HDF5: a row for each picture, under a header of levels.

sleap-io reads only its hand labels, and movement reads the HDF5 through pandas, which unpickles.
"""

import csv
import io
import pickletools
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from scrubtrack_operators.model.arrays import Floats, Ints
from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.keypoints.formats.people import People, needing_extra
from scrubtrack_operators.sources.text import decoded

_LEVELS = ("scorer", "individuals", "bodyparts", "coords")
_COORDS = ("x", "y", "likelihood")
# A project's landmarks are stored as if they were one more individual.
_LANDMARKS = "single"

Column = Sequence[str]


def recognises_csv(head: bytes) -> bool:
    return head.lstrip(b'\xef\xbb\xbf"').startswith(b"scorer")


def recognises_hdf5(head: bytes) -> bool:
    return head.startswith(b"\x89HDF") and b"PYTABLES_FORMAT_VERSION" in head


def read_csv(file: File) -> People:
    """As DeepLabCut writes it, or as a spreadsheet saves it again."""
    with file.open() as data:
        lines = [line for line in decoded(data.read()).splitlines() if line.strip(" ,;\t")]
    delimiter = max(",;\t", key=lines[0].count)
    rows = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter))
    header = list(takewhile(lambda cells: cells[0] in _LEVELS, rows))
    names = [str(index) for index in range(len(header[0]))]
    body = "\n".join(lines[len(header) :])
    table = pyarrow.csv.read_csv(
        io.BytesIO((body if delimiter == "," else body.replace(",", ".")).encode()),
        pyarrow.csv.ReadOptions(column_names=names),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64())),
    )
    frame, *values = (np.asarray(column) for column in table.columns)
    return _people(list(zip(*header, strict=True))[1:], frame, np.column_stack(values))


def read_hdf5(file: File) -> People:
    with needing_extra(file):
        import h5py

    with file.open() as data, h5py.File(data) as store:
        group = store.get("df_with_missing") or store[next(iter(store))]
        if "table" in group:
            rows, header = group["table"][:], group["table"].attrs["values_block_0_kind"]
            return _people(_pickled_columns(bytes(header)), rows["index"], rows["values_block_0"])
        return _people(_fixed_columns(group), group["axis1"][:], group["block0_values"][:])


def _pickled_columns(pickled: bytes) -> list[Column]:
    """pandas stores the header as a pickle. Its strings are listed here, and nothing is run."""
    columns, strings, memo = list[Column](), list[str](), dict[Any, str]()
    for opcode, argument, _ in pickletools.genops(pickled):
        if "UNICODE" in opcode.name or "STRING" in opcode.name:
            strings.append(str(argument))
        elif opcode.name.endswith("PUT") and strings:
            memo[argument] = strings[-1]
        elif opcode.name.endswith("GET"):
            strings.append(memo[argument])
        elif opcode.name.startswith("TUPLE") and strings:
            columns, strings = [*columns, strings], []
    return [column for column in columns if column[-1] in _COORDS]


def _fixed_columns(group: Any) -> list[Column]:
    levels = [
        np.char.decode(group[f"block0_items_level{n}"][:])[group[f"block0_items_label{n}"][:]]
        for n in range(group.attrs["block0_items_nlevels"])
    ]
    return list(zip(*(level.tolist() for level in levels), strict=True))


def _people(columns: Sequence[Column], frame: Ints, values: Floats) -> People:
    """`columns` are (scorer, individual, joint, coordinate), with no individual for one alone."""
    keys = [(own[1] if len(own) == len(_LEVELS) else "", own[-2], own[-1]) for own in columns]
    individuals = list(dict.fromkeys(key[0] for key in keys if key[0] != _LANDMARKS))
    names = list(dict.fromkeys(key[1] for key in keys if key[1] and key[0] != _LANDMARKS))
    where = {key: index for index, key in enumerate(keys)}
    order = [where[who, name, part] for who in individuals for name in names for part in _COORDS]
    points = values[:, order].astype(np.float32).reshape(-1, len(names), 3)
    frame = frame.astype(np.int64)
    is_there = (np.isfinite(points[..., 0]) & (points[..., 2] > 0)).any(axis=1)
    return People(
        frame=np.repeat(frame, len(individuals))[is_there],
        track=np.tile(np.arange(len(individuals)), len(frame))[is_there],
        points=points[is_there],
        names=tuple(names),
        pictures=frame,
    )
