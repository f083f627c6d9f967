"""Whether new input holds so much less than the old that it is probably damaged."""

from collections import Counter

import numpy as np
import pyarrow.parquet as pq

from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.layout import KEYPOINTS
from scrubtrack.store.manifest import Manifest
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.timeline import WHOLE

# Encoding a video anew can cost it a few pictures, and change which people are found in it.
_LEAST_PICTURES, _LEAST_KEYPOINTS = 0.95, 0.8


def require_as_full(folder: ResultFolder, new: Manifest, keypoints: StoragePath) -> None:
    """Refuse to replace the result in `folder` by `new`, whose staged `keypoints` are given."""
    old = folder.manifest()
    if not old or old.inputs == new.inputs or new.window not in (old.window, WHOLE):
        return
    measures = [("pictures", _pictures(old), _pictures(new), _LEAST_PICTURES)]
    if old.models == new.models and (folder.location / KEYPOINTS).exists():
        counts = _keypoints(folder.location / KEYPOINTS), _keypoints(keypoints)
        measures.append(("keypoints", *counts, _LEAST_KEYPOINTS))
    for what, before, now, least in measures:
        for camera in (own.camera for own in new.summary.cameras):
            if now[camera] < least * before[camera]:
                raise UserError(
                    f"{camera} in {new.source} now has {now[camera]:,} {what}, and its result was "
                    f"made from {before[camera]:,}. Restore its files, or pass --replace."
                )


def _pictures(manifest: Manifest) -> Counter[str]:
    summary = manifest.summary
    return Counter({own.camera: round(own.coverage * summary.frames) for own in summary.cameras})


def _keypoints(keypoints: StoragePath) -> Counter[str]:
    """Joints are counted, and not rows, since a damaged table may have rows without any."""
    counts = Counter[str]()
    with keypoints.open() as file:
        table = pq.ParquetFile(file, read_dictionary=["camera"])
        joints = [name for name in table.schema_arrow.names if name.endswith("_x")]
        for batch in table.iter_batches(columns=["camera", *joints]):
            cameras = batch["camera"]
            found = np.sum([batch[name].is_valid() for name in joints], axis=0)
            totals = np.bincount(cameras.indices, found, len(cameras.dictionary)).astype(int)
            counts.update(dict(zip(cameras.dictionary.to_pylist(), totals.tolist(), strict=True)))
    return counts
