"""OpenMMLab configs and checkpoints, run by torch on a CPU or a GPU."""

from scrubtrack_operators.perception.backends.openmmlab.detectors import load_detector
from scrubtrack_operators.perception.backends.openmmlab.topdown import load_pose

__all__ = ["load_detector", "load_pose"]
