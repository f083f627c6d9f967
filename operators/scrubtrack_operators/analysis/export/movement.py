"""Tracks as the dataset that the `movement` package works on.

It is built with xarray alone, since movement brings a second OpenCV with it.
"""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

import numpy as np

from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.arrays import Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton

if TYPE_CHECKING:
    import xarray

_MAX_BYTES = 4 * 2**30


def movement_dataset(tracks: Tracks, time_s: Floats, skeleton: Skeleton) -> "xarray.Dataset":
    """NaN where somebody is absent. Confidence is 1 for a measured joint and 0 for a filled one."""
    try:
        import xarray
    except ImportError:
        raise UserError("That takes xarray. Run: pip install 'scrubtrack[formats]'") from None

    people, person = np.unique(tracks.person, return_inverse=True)
    shape = (len(time_s), len(skeleton), len(people))
    if (size := 16 * np.prod(shape, dtype=float)) > _MAX_BYTES:
        raise UserError(
            f"{len(people)} people in {len(time_s):,} frames would take {size / 2**30:.0f} GB, as "
            "movement keeps room for everybody throughout. Choose a part with start and end."
        )
    position = np.full((len(time_s), 3, *shape[1:]), np.nan, np.float32)
    position[tracks.frame_index, :, :, person] = tracks.xyz.swapaxes(1, 2)
    confidence = np.full(shape, np.nan, np.float32)
    is_located = np.isfinite(tracks.xyz[..., 0])
    confidence[tracks.frame_index, :, person] = np.where(is_located, tracks.measured, np.nan)
    rate = {"fps": round(1 / float(np.median(np.diff(time_s))), 6)} if len(time_s) > 1 else {}
    keypoint, individual = _dimension_names()
    return xarray.Dataset(
        {
            "position": (("time", "space", keypoint, individual), position),
            "confidence": (("time", keypoint, individual), confidence),
        },
        coords={
            "time": time_s,
            "space": ["x", "y", "z"],
            keypoint: list(skeleton.joints),
            individual: [f"person_{number}" for number in people],
        },
        attrs={"source_software": "scrubtrack", "ds_type": "poses", "time_unit": "seconds"} | rate,
    )


def _dimension_names() -> tuple[str, str]:
    """They were plural before movement 0.17."""
    with suppress(PackageNotFoundError):
        if tuple(map(int, version("movement").split(".")[:2])) < (0, 17):
            return "keypoints", "individuals"
    return "keypoint", "individual"
