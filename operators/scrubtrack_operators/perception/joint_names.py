"""What a pose model's joints are called."""

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import COCO_17, UPPER_BODY_9, Skeleton
from scrubtrack_operators.perception.codecs.simcc import SimCCCodec
from scrubtrack_operators.perception.network import PoseNetwork
from scrubtrack_operators.perception.settings import PerceptionSettings

_FEET = tuple(
    f"{side}_{part}" for part in ("big_toe", "small_toe", "heel") for side in ("left", "right")
)
HALPE_26 = Skeleton((*COCO_17.joints, "head_top", "neck", "pelvis", *_FEET))
_MMPOSE_HALPE_26 = (*COCO_17.joints, "head", "neck", "hip", *_FEET)
_SKELETONS = {"coco-17": COCO_17, "upper-body-9": UPPER_BODY_9, "halpe-26": HALPE_26}


def in_our_words(joints: tuple[str, ...]) -> tuple[str, ...]:
    """mmpose calls the top of Halpe's head `head`, which fusion would take for its middle."""
    return HALPE_26.joints if joints == _MMPOSE_HALPE_26 else joints


def skeleton_of(network: PoseNetwork, settings: PerceptionSettings, count: int) -> Skeleton:
    """The names of the `count` joints of `network`: the setting's, its own, or the usual ones."""
    named = settings.skeleton or network.joints
    known = ", ".join(f'"{name}"' for name in _SKELETONS)
    fix = f"Set skeleton under [perception] to {known} or a list of names in the model's order."
    if not named:
        if count == len(COCO_17):
            return COCO_17
        if count == len(HALPE_26) and isinstance(network.codec, SimCCCodec):
            return HALPE_26  # RTMPose's own ONNX files name no joints.
        raise UserError(f"{network.name} has {count} joints and does not name them. {fix}")
    skeleton = _SKELETONS[named] if isinstance(named, str) else Skeleton(in_our_words(named))
    distinct = len(set(skeleton.joints))
    if not distinct == len(skeleton) == count:
        source = "the skeleton setting" if settings.skeleton else "the model"
        raise UserError(
            f"{network.name} finds {count} joints, but {source} names {len(skeleton)}"
            f"{'' if distinct == len(skeleton) else ', some of them twice'}. {fix}"
        )
    return skeleton
