"""OpenVINO's rewritten convolutions, against torch's in 64 bits."""

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper, save

from scrubtrack_operators.perception import agreement
from scrubtrack_operators.perception.backends import openvino  # noqa: F401 - keeps out telemetry

runtime = pytest.importorskip("openvino")

from scrubtrack_operators.perception.backends.openvino.compiled import Compiled  # noqa: E402
from scrubtrack_operators.perception.backends.openvino.convolutions import (  # noqa: E402
    rewrite_convolutions,
)


def write(file, layers, pads, stride=1, dilation=1):
    """A network of one convolution for each array of weights in `layers`."""
    options = {"pads": pads, "strides": [stride] * 2, "dilations": [dilation] * 2}
    numbers = range(len(layers))
    graph = helper.make_graph(
        [helper.make_node("Conv", [f"x{n}", f"w{n}"], [f"x{n + 1}"], **options) for n in numbers],
        "convolutions",
        [helper.make_tensor_value_info("x0", TensorProto.FLOAT, ["n", "c", "h", "w"])],
        [helper.make_tensor_value_info(f"x{len(layers)}", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(layers[n], f"w{n}") for n in numbers],
    )
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), file)
    return file


def random(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def direct_convolutions(file, shape):
    model = runtime.Core().read_model(file)
    model.reshape(list(shape))
    rewrite_convolutions(model)
    return sum(node.get_type_name() == "Convolution" for node in model.get_ordered_ops())


def departure(file, images, weights, pads, stride=1, dilation=1):
    top, left, bottom, right = pads
    padded = torch.nn.functional.pad(torch.tensor(images).double(), (left, right, top, bottom))
    expected = torch.conv2d(padded, torch.tensor(weights).double(), None, stride, 0, dilation)
    return agreement.difference(Compiled(file, "f32", 1, None)(images), expected.numpy())


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    size=st.tuples(st.integers(14, 23), st.integers(14, 23)),
    outputs_and_kernel=st.tuples(st.integers(64, 70), st.just(3), st.just(3))
    | st.tuples(st.integers(1, 31), st.sampled_from([3, 7]), st.sampled_from([1, 3, 7])),
)
@example(size=(1, 200), outputs_and_kernel=(64, 3, 3))
@example(size=(2, 1), outputs_and_kernel=(17, 7, 7))
def test_a_rewritten_convolution_gives_the_same_at_any_size(
    tmp_path_factory, size, outputs_and_kernel
):
    outputs, tall, wide = outputs_and_kernel
    images, weights = random(1, 67, *size), random(outputs, 67, tall, wide)
    pads = [tall // 2, wide // 2] * 2
    file = write(tmp_path_factory.mktemp("network") / "one.onnx", [weights], pads)

    assert direct_convolutions(file, images.shape) == 0
    assert departure(file, images, weights, pads) < 2e-5


@pytest.mark.parametrize(
    ("pictures", "options"),
    [
        (1, {"pads": [1, 1, 1, 1], "stride": 2}),
        (1, {"pads": [1, 1, 1, 1], "dilation": 2}),
        (1, {"pads": [0, 0, 0, 0]}),
        (1, {"pads": [2, 2, 0, 0]}),
        (2, {"pads": [1, 1, 1, 1]}),
    ],
)
def test_other_convolutions_stay_as_they_are(tmp_path, pictures, options):
    images, weights = random(pictures, 64, 32, 32), random(64, 64, 3, 3)
    file = write(tmp_path / "one.onnx", [weights], **options)

    assert direct_convolutions(file, images.shape) == 1
    assert departure(file, images, weights, **options) < 2e-5


def test_a_deep_network_gets_no_more_than_64_mib_of_winograd_weights(tmp_path):
    file = write(tmp_path / "deep.onnx", [random(256, 256, 3, 3)] * 9, [1, 1, 1, 1])

    assert direct_convolutions(file, (1, 256, 16, 12)) == 2  # each of the others takes 9 MiB
