"""Labelled pictures as a mixture of parts needs them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scrubtrack_operators.model.arrays import Bools, Floats, Pixels
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.cells import Descriptor
from scrubtrack_operators.perception.pictorial.pyramid import Pyramid
from scrubtrack_operators.training.labels import LabelledPicture, LabelSet
from scrubtrack_operators.training.pictorial.anatomy import ROOT, limb_lengths, tree

# Somebody more hidden than this is neither a person to learn from nor clutter.
_LEAST_VISIBLE_SHARE = 0.5
_SMALLEST_PX = 8
_NAMES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Example:
    """A picture, with the N people in it on the model's joints.

    Attributes:
        xy: (N, J, 2) pixels; NaN for a joint without a label.
        clear: (N,) whether enough of the person shows to learn from, and to be scored.
    """

    picture: LabelledPicture
    xy: Floats
    clear: Bools

    def read(self, descriptors: tuple[Descriptor, ...]) -> tuple[Pixels | None, Floats | None]:
        """The colour and the depth, as far as `descriptors` need them."""
        bgr = self.picture.read() if "ihog" in descriptors else None
        return bgr, self.picture.read_depth() if descriptors != ("ihog",) else None

    def pyramid(self, descriptors: tuple[Descriptor, ...]) -> Pyramid:
        return Pyramid(*self.read(descriptors))


def examples_of(labels: LabelSet, skeleton: Skeleton) -> list[Example]:
    """Spine joints that the labels lack are the middles of their ears, shoulders and hips."""
    offered = labels.skeleton.with_spine
    if missing := [joint for joint in skeleton.joints if joint not in offered]:
        raise UserError(f"The labels have no keypoint {missing[0]}. Label it, or set --joints.")
    columns, examples = offered.index(*skeleton.joints), []
    for picture in labels.pictures:
        people = picture.people
        xy, visible = labels.skeleton.add_spine(people.xy.astype(float), 1.0 * people.visible)
        xy, visible = xy[:, columns], visible[:, columns]
        clear = ~people.crowd & (visible.mean(axis=1) >= _LEAST_VISIBLE_SHARE)
        examples.append(Example(picture, xy, clear & _has_a_size(xy, skeleton)))
    return examples


def require_people(examples: Sequence[Example], limbs_of: Skeleton | None = None) -> None:
    """Refuse `examples` unless they have somebody, and if asked, every limb of a skeleton."""
    where = ", ".join(sorted({example.picture.recording for example in examples})[:_NAMES_SHOWN])
    poses = np.concatenate([example.xy[example.clear] for example in examples])
    if not len(poses):
        raise UserError(
            f"Nobody in {where} has both shoulders labelled and half of the joints visible "
            "(visibility 2). Label some people there, or leave those pictures out."
        )
    if limbs_of:
        labelled = np.isfinite(limb_lengths(poses, tree(limbs_of))).any(axis=0)
        if missing := set(np.array(limbs_of.joints)[~labelled].tolist()) - {ROOT}:
            raise UserError(
                f"Nobody in {where} has a label for {min(missing)} and for the joint that it "
                "hangs from. Label them, or leave it out of --joints."
            )


def _has_a_size(xy: Floats, skeleton: Skeleton) -> Bools:
    root, left, right = xy[:, skeleton.index(ROOT, "left_shoulder", "right_shoulder")].swapaxes(
        0, 1
    )
    reach_px = np.fmax.reduce(np.linalg.norm(xy - root[:, None], axis=-1), axis=1)
    return np.asarray((reach_px >= _SMALLEST_PX) & (np.linalg.norm(left - right, axis=-1) > 0))
