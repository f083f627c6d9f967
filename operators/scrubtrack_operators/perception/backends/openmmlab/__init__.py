"""OpenMMLab configs and checkpoints, run by torch on a CPU or a GPU."""

from scrubtrack_operators.perception.backends.openmmlab.topdown import load_pose
from scrubtrack_operators.perception.backends.openmmlab.yolox import load_detector

__all__ = ["load_detector", "load_pose"]
