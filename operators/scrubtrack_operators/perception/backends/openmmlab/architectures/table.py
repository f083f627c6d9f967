"""The tables of architectures. A config gets the first that recognises it."""

from scrubtrack_operators.perception.backends.openmmlab.architectures import (
    any_mmpose,
    hrnet,
    rtmdet,
    rtmpose,
    vitpose,
    yolox,
)
from scrubtrack_operators.perception.backends.openmmlab.architectures.base import (
    DetectorModel,
    PoseModel,
)

DETECTORS: list[type[DetectorModel]] = [
    rtmdet.RTMDet,
    yolox.Yolox,
]

POSE_MODELS: list[type[PoseModel]] = [
    hrnet.HRNet,
    rtmpose.RTMPose,
    vitpose.ViTPose,
    any_mmpose.AnyMMPose,
]
