"""What an adaptation starts from, beside the results: two networks, and the user's own labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from scrubtrack.archive.settings import is_data
from scrubtrack.results.excerpts import Excerpt
from scrubtrack.stages.adaptation import ModelPair
from scrubtrack.store.manifest import Model
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import NAMED_MODELS, ModelFiles, locate
from scrubtrack_operators.perception.exports import cached_export
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.training.labels import LabelledPicture, LabelSet

_TRAINABLE = "a published model or CONFIG.py,CHECKPOINT.pth"


def starting_models(
    excerpts: Sequence[Excerpt],
    detector: str | None,
    pose: str | None,
    folder: Path,
    note: Callable[[str], None],
) -> ModelPair:
    """Those that are named, or else those of the latest result. They are downloaded if need be."""
    used = max((each.result.manifest for each in excerpts), key=lambda each: each.finished).models
    assert used is not None  # since the result has pictures
    pair = ModelPair(
        _trainable("detector", detector, used.detector, folder),
        _trainable("pose", pose, used.pose, folder),
    )
    note(f"Detector: {pair.detector.name}. Pose model: {pair.pose.name}.")
    for each in (pair.detector, pair.pose):
        if not each.weights.exists():
            note(f"Downloading {each.name} to {folder}.")
        each.ensure()
    return pair


def _trainable(role: Role, asked: str | None, used: Model, folder: Path) -> ModelFiles:
    name = asked or used.name
    if is_data(name) and name not in NAMED_MODELS:
        raise UserError(f"{name} can't be trained. Name {_TRAINABLE} with --{role}.")
    files = locate(name, role, folder)
    # An OUT is data and may be anybody's, so its word is not enough to run a config.
    if not (asked or name in NAMED_MODELS or cached_export(files, role)):
        raise UserError(
            f"The results were made with the {role} {name}. Its config is a program, so name it "
            f"with --{role}."
        )
    return files


def corrected_pictures(
    labels: LabelSet | None, held_out: Sequence[Excerpt], note: Callable[[str], None]
) -> tuple[LabelledPicture, ...]:
    """Those that may be trained on, with their joints in the order of the results'."""
    if labels is None:
        return ()
    if labels.model_labelled:
        raise UserError(
            "A file of --labels says that it is model-labelled and unchecked. Correct it first. If "
            'you have, remove "labelled_by" from its "info".'
        )
    skeleton = held_out[0].result.detected_skeleton
    if lacking := [joint for joint in skeleton.joints if joint not in labels.skeleton]:
        raise UserError(f"--labels lack the keypoint {lacking[0]}, which the pose model has.")
    judging, order = (
        {each.result.name for each in held_out},
        labels.skeleton.index(*skeleton.joints),
    )
    for name in sorted(judging.intersection(labels.recordings)):
        note(f"{name} is held out, so its corrected labels are not trained on.")
    return tuple(
        replace(each, people=each.people.with_joints(order))
        for each in labels.pictures
        if each.recording not in judging
    )
