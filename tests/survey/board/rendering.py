"""Pictures of a sheet that is held up between cameras with known lenses."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from scrubtrack_operators.model.camera import Camera, Rig

SIZE = (640, 480)
SQUARE_M, MARKER_M, SQUARE_PX = 0.08, 0.06, 32


def camera(name, azimuth_deg, focal_px, roll_deg=0):
    """It looks at the origin, from 1.2 m away and a little above."""
    turn = Rotation.from_euler("yxz", [azimuth_deg, 15, roll_deg], degrees=True).as_matrix()
    matrix = np.array([[focal_px, 0, 322], [0, focal_px, 237], [0, 0, 1.0]])
    return Camera(name, SIZE, matrix, np.array([-0.1, 0.02, 0, 0, 0]), turn, np.array([0, 0, 1.2]))


FRONT = Rig((camera("a", -25, 560), camera("b", 0, 620, roll_deg=180), camera("c", 25, 680)))
AROUND = Rig((*FRONT.cameras[:2], camera("c", 170, 680)))


def charuco(squares, dictionary=cv2.aruco.DICT_5X5_100, legacy=False):
    markers = cv2.aruco.getPredefinedDictionary(dictionary)
    board = cv2.aruco.CharucoBoard(squares, SQUARE_M, MARKER_M, markers)
    board.setLegacyPattern(legacy)
    return _with_margin(board.generateImage(np.multiply(squares, SQUARE_PX).tolist()))


def chessboard(columns, rows):
    """Of so many inner corners."""
    squares = np.indices((rows + 1, columns + 1)).sum(axis=0) % 2 * 255
    return _with_margin(np.kron(squares, np.ones((SQUARE_PX, SQUARE_PX))).astype(np.uint8))


def _with_margin(sheet):
    return np.pad(sheet, SQUARE_PX // 2, constant_values=255)


def places(count, seed=0):
    """The sheet's rotation and the position of its middle, at each moment."""
    rng = np.random.default_rng(seed)
    turns = Rotation.from_euler("xyz", rng.uniform(-22, 22, (count, 3)), degrees=True)
    return list(
        zip(turns.as_matrix(), rng.uniform(-1, 1, (count, 3)) * [0.17, 0.1, 0.15], strict=True)
    )


def pictures(own, sheet, held):
    """From behind, the sheet shows mirrored, as one printed on both sides does."""
    coarse = np.dstack(np.meshgrid(*(np.arange(1.5, side, 4) for side in SIZE)))
    rays = cv2.resize(own.rays(coarse), SIZE).astype(np.float32)
    middle_px = (np.array(sheet.shape[::-1], np.float32) - 1) / 2
    for rotation, position in held:
        origin, along = (own.centre - position) @ rotation, rays @ rotation.astype(np.float32)
        at_m = origin[:2] - along[..., :2] * (origin[2] / along[..., 2:])
        at_px = (at_m * SQUARE_PX / SQUARE_M + middle_px).astype(np.float32)
        grey = cv2.remap(sheet, at_px, None, cv2.INTER_LINEAR, borderValue=128)
        yield cv2.cvtColor(cv2.GaussianBlur(grey, (3, 3), 0.6), cv2.COLOR_GRAY2BGR)


def write_images(folder, own, sheet, held):
    (folder / own.name).mkdir(parents=True)
    for number, picture in enumerate(pictures(own, sheet, held)):
        cv2.imwrite(str(folder / own.name / f"{number:03}.bmp"), picture)
