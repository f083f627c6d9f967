"""People in a picture, by searching a pyramid of scales with a mixture of parts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from scrubtrack_operators.model.arrays import Floats, Pixels, Rows
from scrubtrack_operators.perception.pictorial.cells import CELL_PX, Grid
from scrubtrack_operators.perception.pictorial.descriptors import describe
from scrubtrack_operators.perception.pictorial.inference import best_placements, local_scores
from scrubtrack_operators.perception.pictorial.model import PartsModel
from scrubtrack_operators.perception.pictorial.pyramid import Pyramid
from scrubtrack_operators.perception.pictorial.suppression import Candidates, merge, suppress

LEVELS_AN_OCTAVE = 4

# The finest level has this many cells whatever the picture's size, which bounds the cost.
_FINEST_CELLS = 14_400
_MOST_ENLARGEMENT = 3
# Parts may lie this far outside the picture, or somebody at its edge would be folded into it.
_BEYOND_CELLS = 4
_LEAST_PROBABILITY = 0.02
_POSES_A_LEVEL, _POSES_A_BOX = 2000, 30
# The longer side of a box in usual spans: round the model's joints, or round up to a whole body.
_TIGHT_SPANS, _LOOSE_SPANS = (0.75, 1.6), (0.75, 3.2)
_BOX_MARGIN_CELLS = 1.5


@dataclass(frozen=True, eq=False)
class Found(Rows):
    """People in one picture, as float32.

    Attributes:
        box: (N, 4) x1, y1, x2, y2 in pixels, round the model's joints and within the picture.
        score: (N,) the probability that it is a person.
        xy: (N, J, 2) pixels; NaN outside the picture. Left and right are the person's own.
        confidence: (N, J) the probability that the joint is right, if it is a person; 0 outside.
    """

    box: Floats
    score: Floats
    xy: Floats
    confidence: Floats


class PartsFinder:
    """Takes `bgr` (H, W, 3) and `depth_m` (H, W), with 0 in holes, or None for one not needed."""

    def __init__(self, model: PartsModel) -> None:
        self.model = model

    def find(self, bgr: Pixels | None, depth_m: Floats | None, max_people: int) -> Found:
        """Everybody in the picture, best first."""
        pyramid = self.pyramid(bgr, depth_m)
        offset, slope = self.model.odds.person
        least_score = (logit(_LEAST_PROBABILITY) - offset) / slope
        return self._found(self.search(pyramid, max_people, least_score), pyramid)

    def within(
        self, bgr: Pixels | None, depth_m: Floats | None, boxes: Floats, *, tight: bool = False
    ) -> Found:
        """The best pose in each of the (N, 4) `boxes`, in their order.

        A box may hold a whole body or the upper one. If each is `tight` round the model's joints,
        fewer scales are tried.
        """
        pyramid = self.pyramid(bgr, depth_m)
        spans = _TIGHT_SPANS if tight else _LOOSE_SPANS
        people = [self._nobody()]
        for box in np.asarray(boxes, float).reshape(-1, 4):
            if not np.isfinite(box).all() or (box[2:] < box[:2]).any():
                raise ValueError(f"Expected a box of x1, y1, x2, y2, and got {box}.")
            usual_px = max(*(box[2:] - box[:2]), 1) / self.model.span_cells
            pitches = _levels(usual_px / spans[1], usual_px / spans[0])
            grids = (Grid.over(box, pitch_px, margin_cells=0.5) for pitch_px in pitches)
            people.append(merge(self._candidates(pyramid, grids, _POSES_A_BOX, -np.inf)))
        return self._found(Candidates.concatenate(people), pyramid)

    def pyramid(self, bgr: Pixels | None, depth_m: Floats | None) -> Pyramid:
        """What the model needs of a picture."""
        colour, depth = self.model.needs_colour, self.model.needs_depth
        if (colour and bgr is None) or (depth and depth_m is None):
            raise ValueError(f"A model of {self.model.descriptors} lacks its colour or its depth.")
        return Pyramid(bgr if colour else None, depth_m if depth else None)

    def cells(self, pyramid: Pyramid, grid: Grid) -> Floats:
        """What the templates see of `grid`, and of as much round it as they reach."""
        wider = grid.grown(self.model.mixture.reach)
        return self.model.components.of(describe(pyramid, wider, self.model.descriptors))

    def search(self, pyramid: Pyramid, max_people: int, least_score: float) -> Candidates:
        """`find`, with the scores of eq. 1 in place of probabilities."""
        whole = np.array([0, 0, *pyramid.size], float) - 0.5
        pitches = pitches_px(pyramid.size, self.model.span_cells)
        grids = (Grid.over(whole, pitch_px, _BEYOND_CELLS) for pitch_px in pitches)
        poses = self._candidates(pyramid, grids, _POSES_A_LEVEL, least_score)
        return suppress(poses[pyramid.contains(poses.xy[:, self.model.mixture.root])], max_people)

    def _candidates(
        self, pyramid: Pyramid, grids: Iterable[Grid], most: int, least_score: float
    ) -> Candidates:
        mixture, levels = self.model.mixture, []
        for grid in grids:
            cells = self.cells(pyramid, grid)
            best = best_placements(mixture, local_scores(mixture, cells), most, least_score)
            xy, pitch_px = grid.to_picture(best.cell), np.full(len(best), grid.pitch_px)
            levels.append(Candidates(best.score, xy, pitch_px, np.ones(best.kind.shape)))
        return Candidates.concatenate(levels)

    def _nobody(self) -> Candidates:
        joints = len(self.model.skeleton)
        return Candidates(np.empty(0), np.empty((0, joints, 2)), np.empty(0), np.empty((0, joints)))

    def _found(self, people: Candidates, pyramid: Pyramid) -> Found:
        odds, margin_px = self.model.odds, _BOX_MARGIN_CELLS * people.pitch_px[:, None]
        box = np.hstack([people.xy.min(axis=1) - margin_px, people.xy.max(axis=1) + margin_px])
        offset, of_score, of_support = odds.joints.T
        inside = pyramid.contains(people.xy)
        columns = (
            box.clip(0, np.tile(pyramid.size, 2)),
            expit(odds.person[0] + odds.person[1] * people.score),
            np.where(inside[..., None], people.xy, np.nan),
            inside * expit(offset + of_score * people.score[:, None] + of_support * people.support),
        )
        return Found(*(column.astype(np.float32) for column in columns))


def pitches_px(size: tuple[int, int], span_cells: float) -> Floats:
    """A cell's side at each level of a picture's pyramid, up to where a person fills it."""
    finest = max(np.sqrt(size[0] * size[1] / _FINEST_CELLS), CELL_PX / _MOST_ENLARGEMENT)
    return _levels(finest, max(min(size) / span_cells, finest))


def _levels(finest_px: float, coarsest_px: float) -> Floats:
    steps = round(LEVELS_AN_OCTAVE * np.log2(coarsest_px / finest_px))
    return np.asarray(finest_px * 2 ** (np.arange(steps + 1) / LEVELS_AN_OCTAVE))
