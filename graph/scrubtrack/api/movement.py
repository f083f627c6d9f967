"""`to_movement`: one recording's people, for the `movement` package."""

from typing import TYPE_CHECKING

from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.analysis_inputs import AnalysisInputReader
from scrubtrack.results.finding import one_folder
from scrubtrack.results.result import Result
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack_operators.analysis.export.movement import movement_dataset
from scrubtrack_operators.analysis.tracks import Tracks
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.sources.times import Time, TypedWindow

if TYPE_CHECKING:
    import xarray


def to_movement(
    out: Address,
    recording: str | None = None,
    *,
    start: Time | None = None,
    end: Time | None = None,
) -> "xarray.Dataset":
    """The people as corrected, in metres in the floor frame. Nothing is written.

    Args:
        out: the recording's folder, or the `out` of its run.
        recording: its name, where `out` holds several.
        start, end: the part to take, in seconds or as on the command line.
    """
    result = Result.open(one_folder(StoragePath.parse(out), recording))
    window = TypedWindow.parse(start, end).on(result.clock)
    frames = result.coverage[window.holds(result.coverage.time_s)]
    inputs, _ = AnalysisInputReader().read(result)
    identities = Analyzer(result, inputs).workflow.corrected.identities
    skeleton = Skeleton(result.manifest.joints)
    batches = map(identities.apply, result.tracks(frames, skeleton))
    tracks = Tracks.concatenate([Tracks.empty(len(skeleton)), *batches])
    dataset = movement_dataset(tracks, frames.time_s, skeleton)
    return dataset.assign_attrs(quality=result.quality.name, caveats=" ".join(result.caveats))
