"""From labelled pictures to a mixture of parts: types, components, and then the SVM's steps."""

from collections.abc import Iterator, Sequence

import numpy as np

from scrubtrack_operators.evaluation.pck import tight_boxes
from scrubtrack_operators.model.arrays import Bools, Floats
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.perception.pictorial.cells import Grid
from scrubtrack_operators.perception.pictorial.descriptors import describe
from scrubtrack_operators.perception.pictorial.finder import pitches_px
from scrubtrack_operators.perception.pictorial.model import Components, Odds, PartsModel
from scrubtrack_operators.perception.pictorial.pyramid import Pyramid
from scrubtrack_operators.training.pictorial.anatomy import ROOT, SPAN_CELLS, Anatomy
from scrubtrack_operators.training.pictorial.examples import Example
from scrubtrack_operators.training.pictorial.recipe import PartsRecipe
from scrubtrack_operators.training.pictorial.svm import TEMPLATE_CELLS, StructuredSvm

_COMPONENTS, _COMPONENT_PICTURES = 40, 100
# Components are scaled to one variance, but those below this share of the mean stay faint.
_VARIANCE_FLOOR = 0.1
_JITTER_OCTAVES, _JITTER_RAD = 0.17, 0.15
# Round a person: room for rival poses, and more where parts without a label need a place.
_MARGIN_CELLS, _UNLABELLED_MARGIN_CELLS = 3, 7
_CLUTTER_CELLS = (28, 28)
# A pose this near to somebody's root, and to their size, is of them and not of clutter.
_OWN_CELLS, _OWN_OCTAVES = 4.0, 0.7


class PartsTrainer:
    """Reads a picture when its turn comes, so memory doesn't grow with the labels."""

    def __init__(self, examples: Sequence[Example], recipe: PartsRecipe) -> None:
        self._examples, self._recipe = examples, recipe
        self._skeleton = Skeleton(recipe.joints)
        self._rng = np.random.default_rng(recipe.seed)
        poses = np.concatenate([example.xy[example.clear] for example in examples])
        self._anatomy = Anatomy.of(poses, self._skeleton, recipe.types, self._rng)
        self._components = self._principal_components()
        self._svm = StructuredSvm(self._anatomy, self._components.basis.shape[1])

    @property
    def model(self) -> PartsModel:
        """What has been learnt so far, with odds that are yet to be calibrated."""
        odds, descriptors = Odds.of_margin(len(self._skeleton)), self._recipe.descriptors
        mixture = self._svm.mixture
        return PartsModel(self._skeleton, descriptors, self._components, SPAN_CELLS, mixture, odds)

    def epoch(self) -> Iterator[float]:
        """Learn from each picture's people and some of its clutter, and yield the mean loss."""
        for index in self._rng.permutation(len(self._examples)):
            example = self._examples[index]
            pyramid, losses = example.pyramid(self._recipe.descriptors), []
            for grid, label in self._people(example):
                losses.append(self._svm.learn_person(self._cells(pyramid, grid), label))
            grid = self._anywhere(example)
            taken = self._taken(example, grid)
            losses.append(self._svm.learn_clutter(self._cells(pyramid, grid), taken))
            yield float(np.mean(losses))

    def _cells(self, pyramid: Pyramid, grid: Grid) -> Floats:
        wider = grid.grown(TEMPLATE_CELLS // 2)
        return self._components.of(describe(pyramid, wider, self._recipe.descriptors))

    def _people(self, example: Example) -> Iterator[tuple[Grid, Floats]]:
        """Each person's grid, shifted, scaled, turned and mirrored by chance, and their label."""
        people = example.xy[example.clear]
        for xy, pitch_px in zip(people, self._anatomy.pitch_px(people), strict=True):
            octaves, turn, *shift = self._rng.uniform(-1, 1, 4)
            pitch_px *= 2 ** (octaves * _JITTER_OCTAVES)
            pose = turn * _JITTER_RAD, bool(self._rng.integers(2))
            axes = Grid((0, 0), pitch_px, (1, 1), *pose)
            margin = _UNLABELLED_MARGIN_CELLS if np.isnan(xy).any() else _MARGIN_CELLS
            upright = Grid.over(tight_boxes(axes.to_cells(xy)), 1, margin)
            x, y = axes.to_picture(np.add(upright.centre, np.divide(shift, 2)))
            grid = Grid((x, y), pitch_px, upright.shape, *pose)
            yield grid, grid.to_cells(xy[self._skeleton.mirror] if grid.mirrored else xy)

    def _anywhere(self, example: Example) -> Grid:
        """A piece of a search's pyramid. Fine levels are larger, so they are drawn more often."""
        size = np.array(example.picture.size)
        pitches = pitches_px(example.picture.size, SPAN_CELLS)
        pitch_px = self._rng.choice(pitches, p=pitches**-1.0 / np.sum(pitches**-1.0))
        columns, rows = np.minimum(_CLUTTER_CELLS, size // pitch_px + 1).astype(int)
        half_px = np.minimum(np.array([columns, rows]) * pitch_px, size) / 2
        # Clipping a uniform centre gives the picture's edges their share.
        x, y = self._rng.uniform(0, size).clip(half_px, size - half_px)
        return Grid((x, y), pitch_px, (rows, columns), mirrored=bool(self._rng.integers(2)))

    def _taken(self, example: Example, grid: Grid) -> Bools:
        """(H, W) the cells where a root would belong to somebody."""
        xy = grid.to_picture(np.indices(grid.shape)[::-1].transpose(1, 2, 0))
        taken = np.zeros(grid.shape, bool)
        roots = example.xy[:, self._skeleton.joints.index(ROOT)]
        pitches, boxes = self._anatomy.pitch_px(example.xy), example.picture.people.box
        for root, pitch_px, box, clear in zip(roots, pitches, boxes, example.clear, strict=True):
            if not clear:
                taken |= ((xy >= box[:2]) & (xy <= box[2:])).all(axis=-1)
            elif abs(np.log2(pitch_px / grid.pitch_px)) < _OWN_OCTAVES:
                taken |= np.linalg.norm(xy - root, axis=-1) < _OWN_CELLS * pitch_px
        return taken

    def _principal_components(self) -> Components:
        """Of the cells round some people, whitened so that one rate suits every descriptor."""
        peopled = [example for example in self._examples if example.clear.any()]
        descriptors, samples = self._recipe.descriptors, []
        for index in self._rng.permutation(len(peopled))[:_COMPONENT_PICTURES]:
            pyramid = peopled[index].pyramid(descriptors)
            for grid, _ in self._people(peopled[index]):
                cells = describe(pyramid, grid, descriptors)
                samples.append(cells.reshape(-1, cells.shape[-1]))
        cells = np.concatenate(samples)
        variance, directions = np.linalg.eigh(np.cov(cells, rowvar=False))
        variance, directions = variance[-_COMPONENTS:], directions[:, -_COMPONENTS:]
        if variance.sum() < 1e-9:
            raise UserError(
                f"The pictures are blank round the labelled people, as {peopled[0].picture.file} "
                "is. Check that the labels, the pictures and their depth belong together."
            )
        scaled = variance + _VARIANCE_FLOOR * variance.mean()
        basis = directions / np.sqrt(scaled * np.sum(variance / scaled))
        return Components(cells.mean(axis=0), basis.astype(np.float32, order="C"))
