"""`status`: how far the recordings in an OUT have come, and how good their results are."""

from scrubtrack.results.index import RecordingStatus, read_statuses
from scrubtrack.store.out import Store
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.model.errors import UserError


def status(out: Address) -> list[RecordingStatus]:
    """Every recording in `out`, worst first: failed, unfinished, doubtful, then good."""
    store = Store(StoragePath.parse(out))
    if not store.exists():
        raise UserError(f"{store.root} is not the --out of a run.")
    return sorted(read_statuses(store), key=lambda each: each.rank)
