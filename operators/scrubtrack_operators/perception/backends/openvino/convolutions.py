"""Convolutions as matrix products that give the same result for less arithmetic.

OpenVINO's own convolutions keep a core's multipliers full, so only fewer multiplications are
faster. Here a feature map is a matrix with a row for each pixel and a column for each channel.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from openvino import opset13 as ops

from scrubtrack_operators.model.arrays import Floats, Ints

Node = Any

# Winograd's F(4×4, 3×3) turns a window of 6×6 pixels into a tile of 4×4 outputs.
_TILE, _WINDOW = 4, 6
# With fewer channels its transforms cost what it saves. With fewer tiles, reading its weights does.
_LEAST_CHANNELS, _LEAST_TILES = 64, 12
# Its weights take four times the room. A network gets this much, for its largest maps first.
_MOST_BYTES = 2**26
# A direct convolution computes its output channels in blocks of up to this many, full or not.
_CHANNEL_BLOCK = 32


def rewrite_convolutions(model: Any) -> None:
    """Replace the convolutions that gain by it, in a model whose shapes are fixed."""
    plain, room_bytes = filter(_is_plain_convolution, model.get_ordered_ops()), _MOST_BYTES
    for node in sorted(plain, key=_pixels, reverse=True):
        weights = _weights(node)
        outputs, inputs, *kernel = weights.shape
        large = min(inputs, outputs) >= _LEAST_CHANNELS and _pixels(node) >= _LEAST_TILES * _TILE**2
        if kernel == [3, 3] and large and 4 * weights.nbytes <= room_bytes:
            room_bytes -= 4 * weights.nbytes
            _replace(node, _winograd)
        elif kernel != [1, 1] and outputs < _CHANNEL_BLOCK and inputs >= _LEAST_CHANNELS:
            _replace(node, _sum_of_shifted_products)
    model.validate_nodes_and_infer_types()


def _is_plain_convolution(node: Node) -> bool:
    """Of one picture, by fixed 32-bit weights, and centred on each of its pixels."""
    return bool(
        node.get_type_name() == "Convolution"
        and node.get_output_partial_shape(0).is_static
        and list(node.get_output_shape(0))[:-3] == [1]
        and node.input_value(1).get_node().get_type_name() == "Constant"
        and _weights(node).dtype == np.float32
        and node.get_strides() == node.get_dilations() == [1, 1]
        and node.get_pads_begin() == node.get_pads_end()
        and [2 * pad + 1 for pad in node.get_pads_end()] == list(_weights(node).shape[2:])
    )


def _weights(node: Node) -> Floats:
    """(outputs, inputs, height, width)."""
    return np.asarray(node.input_value(1).get_node().get_data())


def _pixels(node: Node) -> int:
    return math.prod(list(node.get_output_shape(0))[2:])


def _replace(node: Node, method: Callable[[Node, Floats, int, int], Node]) -> None:
    weights, (_, outputs, height, width) = _weights(node), node.get_output_shape(0)
    pixels = _reshape(ops.transpose(node.input_value(0), [0, 2, 3, 1]), height * width, -1)
    result = _reshape(method(pixels, weights, height, width), 1, height, width, outputs)
    node.output(0).replace(ops.transpose(result, [0, 3, 1, 2]).output(0))


def _winograd(pixels: Node, weights: Floats, height: int, width: int) -> Node:
    """36 multiplications for a tile in place of 144 (Lavin and Gray, 2016)."""
    outputs, inputs = weights.shape[:2]
    of_window, of_kernel, to_tile = _transforms()
    down, across = -(-height // _TILE), -(-width // _TILE)
    i, j, tile_row, tile_column = np.mgrid[:_WINDOW, :_WINDOW, :down, :across]
    rows = _pixel_rows(_TILE * tile_row + i - 1, _TILE * tile_column + j - 1, height, width)
    windows = _product(of_window, _reshape(_gather(pixels, rows), _WINDOW**2, -1))
    kernels = (of_kernel @ weights.reshape(-1, 9).T).reshape(-1, outputs, inputs)
    products = _product(_reshape(windows, _WINDOW**2, -1, inputs), kernels, transposed=True)
    tiles = _product(to_tile, _reshape(products, _WINDOW**2, -1))
    (tile_row, tile_column), (i, j) = np.divmod(np.mgrid[:height, :width], _TILE)
    rows = np.ravel_multi_index((i, j, tile_row, tile_column), (_TILE, _TILE, down, across))
    return _gather(_reshape(tiles, -1, outputs), rows)


def _transforms() -> list[Floats]:
    """Those of a window, of a kernel and back to a tile, each flattened: a product of polynomials
    is found from their values at 0, ±1, ±2 and infinity."""

    def values(terms: int) -> Floats:
        return np.vstack([np.vander([0, 1, -1, 2, -2], terms, increasing=True), np.eye(terms)[-1]])

    along_a_row = np.linalg.inv(values(_WINDOW)).T, values(3), values(_TILE).T
    return [np.kron(each, each).astype(np.float32) for each in along_a_row]


def _sum_of_shifted_products(pixels: Node, weights: Floats, height: int, width: int) -> Node:
    """For few output channels, such as one for each joint: a single product gives what each pixel
    adds to each of its neighbours, and fills the blocks."""
    outputs, inputs, tall, wide = weights.shape
    by_position = weights.transpose(2, 3, 0, 1).reshape(-1, inputs)
    shares = _reshape(_product(pixels, by_position, transposed=True), -1, outputs)
    i, j, row, column = np.mgrid[:tall, :wide, :height, :width]
    neighbours = _pixel_rows(row + i - tall // 2, column + j - wide // 2, height, width)
    return ops.reduce_sum(_gather(shares, (neighbours * tall + i) * wide + j), [0, 1])


def _pixel_rows(row: Ints, column: Ints, height: int, width: int) -> Ints:
    """A pixel outside the map gets a row past the last, for which `_gather` gives zeros."""
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    return np.where(inside, row * width + column, height * width)


def _gather(matrix: Node, rows: Ints) -> Node:
    return ops.gather(matrix, rows.astype(np.int32), 0)


def _product(left: Node, right: Node, *, transposed: bool = False) -> Node:
    return ops.matmul(left, right, transpose_a=False, transpose_b=transposed)


def _reshape(node: Node, *shape: int) -> Node:
    return ops.reshape(node, list(shape), special_zero=False)
