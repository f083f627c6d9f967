"""An ONNX file as a detector or a pose net on the CPU.

Pictures go in one at a time unless the file fixes its batch: on a CPU that is the fastest way.
"""

from scrubtrack_operators.perception.backends.onnx import outputs
from scrubtrack_operators.perception.backends.onnx.session import Session
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.codecs import Codec
from scrubtrack_operators.perception.codecs.heatmaps import HeatmapCodec
from scrubtrack_operators.perception.codecs.simcc import SimCCCodec
from scrubtrack_operators.perception.imaging import IMAGENET, Colours
from scrubtrack_operators.perception.network import DetectorNetwork, PoseNetwork

_DEVICE = "cpu (ONNX Runtime)"
_RTMDET_COLOURS = Colours(rgb=False, mean=IMAGENET.mean[::-1], deviation=IMAGENET.deviation[::-1])


def load_detector(files: ModelFiles, device: str, threads: int) -> DetectorNetwork:
    session = Session(files, threads)
    decoded = outputs.has_decoded_boxes(session.output_names)
    return DetectorNetwork(
        name=files.name,
        forward=session,
        device=_DEVICE,
        size=session.size(default=(640, 640)),
        colours=_RTMDET_COLOURS if decoded and _is_rtmdet(files) else Colours(),
        max_batch=session.batch or 1,
        resizable=session.width is None and session.height is None,
        strides=() if decoded else DetectorNetwork.strides,
    )


def load_pose(files: ModelFiles, device: str, threads: int) -> PoseNetwork:
    session = Session(files, threads)
    size, metadata = session.size(default=(192, 256)), session.metadata
    codec: Codec = HeatmapCodec(metadata.decoding, metadata.blur_kernel)
    return PoseNetwork(
        name=files.name,
        forward=session,
        device=_DEVICE,
        size=size,
        colours=IMAGENET,
        max_batch=session.batch or 1,
        joints=metadata.joints,
        margin=metadata.margin,
        codec=SimCCCodec(size) if outputs.is_simcc(session.output_names) else codec,
    )


def _is_rtmdet(files: ModelFiles) -> bool:
    """MMDeploy's files don't say which colours they take. RTMDet's has channel attention, and so
    a hard sigmoid, which YOLOX's lacks."""
    import onnx

    nodes = onnx.load(files.weights, load_external_data=False).graph.node
    return any(node.op_type == "HardSigmoid" for node in nodes)
