"""`export`: results in the formats of other tools."""

from collections.abc import Sequence

from scrubtrack.api.outcomes import Listener, Outcome, doubtful_first
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.first_labels import FirstLabels
from scrubtrack.results.result import Result
from scrubtrack.store.labels import LabelFolder
from scrubtrack.store.paths import Address, StoragePath
from scrubtrack.store.reserving import take_empty
from scrubtrack_operators.model.errors import UserError


def export_coco(
    out: Address,
    to: Address,
    *,
    frames: int = 20,
    only: Sequence[str] = (),
    on_outcome: Listener | None = None,
) -> list[Outcome]:
    """Write pictures, with the 3D poses projected into them as labels, into the new folder `to`.

    The labels are marked as model-labelled, and are meant to be corrected before they train
    anything. Unlike other outputs, the pictures show people as they are.

    Args:
        out: a run's `out`, or one recording's folder in it. The videos must be where they were.
        frames: how many of each recording, evenly spaced among those with somebody in the room.
        only: patterns of the names of the recordings to take.
    """
    if frames < 1:
        raise UserError("--frames must be 1 or more.")
    results, root = finished_folders(StoragePath.parse(out), only), StoragePath.parse(to)
    take_empty(root)
    folder, skeleton, outcomes = LabelFolder(root), None, []
    try:
        for name, own in results.items():
            try:
                labels = FirstLabels(result := Result.open(own, allow_2d=True))
                if labels.skeleton != (skeleton := skeleton or labels.skeleton):
                    raise UserError("Its joints are not the others'. Export it apart, with --only.")
                for view in labels.sample(frames):
                    folder.add(name, view.camera, view.frame, view.bgr, view.people, view.depth_m)
                outcomes.append(
                    Outcome(
                        name,
                        files=(str(folder.labels),),
                        notes=result.quality.reasons,
                        quality=result.quality.name,
                        quality_reasons=result.quality.text,
                    )
                )
            except (UserError, OSError) as error:
                outcomes.append(Outcome(name, reason=str(error)))
            if on_outcome:
                on_outcome(outcomes[-1])
    finally:
        if skeleton and folder.pictures:
            folder.finish(skeleton, "model")
    return doubtful_first(outcomes)
