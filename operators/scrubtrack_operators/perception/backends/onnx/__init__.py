"""ONNX files, run by ONNX Runtime. They are loaded on the CPU, and `gpu` may then move them."""

from scrubtrack_operators.perception.backends.onnx.networks import load_detector, load_pose

__all__ = ["load_detector", "load_pose"]
