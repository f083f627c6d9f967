"""Real ONNX networks of a few kilobytes, and pictures of people that they can see.

A person is a grey rectangle on black, with a dot of its own colour for each joint. The detector
measures bright rectangles, so people whose rectangles touch become one. The pose net finds the
dots, so those that cover each other, or a neighbour's within the crop, mislead it.

    detector, pose = write_detector(tmp / "detector.onnx"), write_pose(tmp / "pose.onnx")
    picture = draw((640, 360), joints=[stand_in([100, 40, 220, 330])])
"""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BODY_GREY = 140
_BRIGHT = 127.0  # Between the detector's padding, 114, and the body.
_COLOUR_RADIUS = 115
_WIDEST = 1024


def draw(size, joints=(), boxes=None, dot_px=4):
    """A BGR picture of `size` (width, height) with people at `joints` (P, J, 2), NaN if hidden.

    Their rectangles are `boxes` (P, 4), or else `box_around` the joints. Boxes alone will do too.
    """
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    if boxes is None:
        boxes = [box_around(person, 3 * dot_px) for person in joints if np.isfinite(person).any()]
    for x1, y1, x2, y2 in np.round(np.reshape(boxes, (-1, 4))).clip(0).astype(int):
        picture[y1:y2, x1:x2] = BODY_GREY
    for person in joints:
        colours = BODY_GREY + _COLOUR_RADIUS * _colour_directions(len(person))
        for xy, bgr in zip(np.asarray(person), colours, strict=True):
            if np.isfinite(xy).all():
                centre = np.round(xy * 16).astype(int).tolist()
                cv2.circle(picture, centre, round(dot_px * 16), bgr.tolist(), cv2.FILLED, shift=4)
    return picture


def box_around(joints, margin_px=12):
    return np.r_[np.nanmin(joints, axis=0) - margin_px, np.nanmax(joints, axis=0) + margin_px]


def stand_in(box, joints=17):
    """(J, 2) joints spread over `box`, the first at the top and the rest in left-right pairs."""
    index = np.arange(joints)
    across = np.where(index == 0, 0.5, np.where(index % 2, 0.75, 0.25))
    down = 0.08 + 0.84 * ((index + 1) // 2) / (joints // 2)
    box = np.asarray(box, float)
    return box[:2] + np.stack([across, down], axis=1) * (box[2:] - box[:2])


def assert_identical(found, expected):
    for column, wanted in zip(found.columns(), expected.columns(), strict=True):
        np.testing.assert_array_equal(column, wanted, strict=True)


def write_detector(path, *, size=320, batch="N", fixed_size=False):
    """A one-class YOLOX. Each anchor on a bright rectangle reports that rectangle's edges."""
    graph = _Graph()
    brightest = graph.ReduceMax("images", axes=[1])
    lit = graph.Cast(graph.Greater(brightest, _BRIGHT), to=TensorProto.FLOAT)
    dark = graph.Sub(1.0, lit)
    ones = graph.Add(lit, dark)

    offsets, log_sizes = [], []
    for axis in (3, 2):
        count = graph.CumSum(ones, np.int64(axis))  # A pixel's index plus one.
        start = _running_max(graph, graph.Mul(dark, count), axis, forwards=False)
        to_end = _running_max(graph, graph.Mul(dark, graph.Sub(_WIDEST + 1.0, count)), axis, True)
        stop = graph.Min(graph.Sub(float(_WIDEST), to_end), graph.ReduceMax(count, axes=[2, 3]))
        centre = graph.Mul(graph.Add(start, stop), 0.5)
        offsets.append(graph.Div(graph.Sub(centre, graph.Sub(_every(graph, count, 8), 1.0)), 8.0))
        log_sizes.append(graph.Log(graph.Div(graph.Max(graph.Sub(stop, start), 1.0), 8.0)))

    score = graph.Mul(_every(graph, lit, 8), 0.95)
    finest = graph.Concat(*offsets, *log_sizes, score, score, axis=1)
    levels = [finest, *(graph.Mul(_every(graph, finest, step), 0.0) for step in (2, 4))]
    flat = [graph.Reshape(level, np.array([0, 6, -1])) for level in levels]
    output = graph.Transpose(graph.Concat(*flat, axis=2), perm=[0, 2, 1])
    shape = [batch, 3, *((size, size) if fixed_size else ("H", "W"))]
    return graph.save(path, shape, output, 3, {"input_width": size, "input_height": size})


def write_decoding_detector(path, *, rtmdet):
    """In MMDeploy's form, for 320×320: always a chair and a person, scored by the reddest pixel."""
    graph = _Graph()
    red = graph.ReduceMax(graph.Gather("images", np.array([2]), axis=1), axes=[2, 3], keepdims=0)
    rows = np.array([[[100, 20, 160, 90, 0.9], [10, 20, 60, 150, 0.5]]])
    dets = graph.Add(rows, graph.Mul(red, np.array([0, 0, 0, 0, 1e-3])))
    if rtmdet:
        dets = graph.Mul(dets, graph.HardSigmoid(9.0))
    graph.save(path, [1, 3, 320, 320], dets, 3, {})
    model = onnx.load(path)
    model.graph.node[-1].output[0] = model.graph.output[0].name = "dets"
    model.graph.node.append(
        helper.make_node(
            "Constant", [], ["labels"], value=numpy_helper.from_array(np.array([[56, 0]]))
        )
    )
    model.graph.output.append(helper.make_tensor_value_info("labels", TensorProto.INT64, [1, 2]))
    onnx.save(model, path)
    return path


def write_pose(path, *, joints=17, batch="N", metadata=None):
    """A pose net on 192×256 crops. `joints` is a count, or names that go into the metadata."""
    metadata = dict(metadata or {})
    if not isinstance(joints, int):
        metadata["joints"], joints = ",".join(joints), len(joints)
    directions = _colour_directions(joints)[:, ::-1]
    closest = (directions @ directions.T - 2 * np.eye(joints)).max()
    threshold = _COLOUR_RADIUS * max(closest + 0.02, 0.5)
    mean, deviation = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])

    graph = _Graph()
    weights = (directions * deviation)[:, :, None, None]
    bias = directions @ (mean - BODY_GREY) - threshold
    along = graph.Conv("images", weights, bias, strides=[2, 2])
    dots = graph.Clip(graph.Div(along, (_COLOUR_RADIUS - threshold) / 2), 0.0, 1.0)
    # A cell lies on every fourth pixel, so each Gaussian is centred there.
    bell = np.exp(-0.5 * (np.arange(-6, 7) / 2.5) ** 2) / 2.5
    across, down = np.tile(bell, (joints, 1, 1, 1)), np.tile(bell[:, None], (joints, 1, 1, 1))
    rows = graph.Conv(dots, across, group=joints, strides=[1, 2], pads=[0, 6, 0, 6])
    heatmaps = graph.Conv(rows, down, group=joints, strides=[2, 1], pads=[6, 0, 6, 0])
    return graph.save(path, [batch, 3, 256, 192], heatmaps, 4, metadata)


def _colour_directions(joints):
    """(J, 3) unit vectors spread over the half of colour space that faces away from black."""
    index = np.arange(joints)
    height, angle = (index + 0.5) / joints, index * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    axes = np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]]) / np.sqrt([[2], [6], [3]])
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=1) @ axes


def _running_max(graph, values, axis, forwards):
    """At every eighth pixel, the largest of `values` from there to one end of `axis`."""
    kernel, pads = [1, 1], [0, 0, 0, 0]
    kernel[axis - 2], pads[axis - 2 + 2 * forwards] = _WIDEST, _WIDEST - 1
    return graph.MaxPool(values, kernel_shape=kernel, pads=pads, strides=[8, 8])


def _every(graph, values, step):
    return graph.MaxPool(values, kernel_shape=[1, 1], strides=[step, step])


class _Graph:
    """`graph.Add(a, b)` appends that operator and returns its output. Numbers become constants."""

    def __init__(self):
        self._nodes, self._constants = [], []

    def __getattr__(self, operator):
        def append(*inputs, **attributes):
            names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
            output = f"node{len(self._nodes)}"
            self._nodes.append(helper.make_node(operator, names, [output], **attributes))
            return output

        return append

    def _constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def save(self, path, input_shape, output, output_rank, metadata):
        inputs = [helper.make_tensor_value_info("images", TensorProto.FLOAT, input_shape)]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None] * output_rank)]
        graph = helper.make_graph(self._nodes, "tiny", inputs, outputs, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
        onnx.save(model, path)
        return path
