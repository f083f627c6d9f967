"""The rounds of an adaptation: label, fine-tune, run again, and judge."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from scrubtrack.executors.adaptation import AdaptationExecutor
from scrubtrack.results.excerpts import Excerpt
from scrubtrack.stages.adaptation import DetectTask, LabelTask, ModelPair
from scrubtrack.stages.fine_tuning import FineTuningTask
from scrubtrack.stages.progress import TrainingObserver
from scrubtrack.stages.task import WorkerContext
from scrubtrack.store.adapted import AdaptationFolder
from scrubtrack_operators.model.detections import Detections
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.exports import cached_export
from scrubtrack_operators.perception.presets import ROLES
from scrubtrack_operators.training.adaptation.consistency import Comparison, compare
from scrubtrack_operators.training.adaptation.fused import FusedViews
from scrubtrack_operators.training.adaptation.pseudo_labels import LEAST_VIEWS
from scrubtrack_operators.training.adaptation.verdict import objections
from scrubtrack_operators.training.labels import LabelledPicture, LabelSet

T = TypeVar("T")

_PICTURES_A_STEP = 2
_CORRECTED_COUNT_FOR = 3


@dataclass(frozen=True)
class Round:
    """How a round's models did on the held-out recordings.

    Attributes:
        comparison: with the networks that the results were made by.
        objections: why they were not kept; none if they were.
    """

    number: int
    comparison: Comparison
    objections: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Rounds:
    """Round 0 stands for the networks that the results were made by.

    Attributes:
        original: what the first round is trained from.
        corrected: the user's own labels.
    """

    teaching: Sequence[Excerpt]
    held_out: Sequence[Excerpt]
    original: ModelPair
    corrected: tuple[LabelledPicture, ...]
    steps: int
    folder: AdaptationFolder
    executor: AdaptationExecutor
    observer: TrainingObserver

    def run(self, count: int) -> Iterator[Round]:
        """Up to `count`, and no further than the first whose models are not better.

        A round's models must beat the last round's and the results' own, so that small losses
        can't add up.
        """
        first = last = self.judged(0)
        for number in range(1, count + 1):
            if any(self.folder.detections(number, each.key) is None for each in self.held_out):
                self._fine_tune(number)
            new = self.judged(number)
            reasons = objections(last, new) or objections(first, new)
            if not reasons:
                self.folder.keep_models(number)
            yield Round(number, compare(first, new), reasons)
            if reasons:
                self._discard(number)
                return
            last = new

    def models(self, number: int) -> ModelPair:
        if number == 0:
            return self.original
        return ModelPair(*(self.folder.model(number, role).files(role) for role in ROLES))

    def judged(self, number: int) -> list[FusedViews]:
        """The held-out excerpts, as the models of a round see them."""
        found = self._detections(number, self.held_out)
        return [each.fuse(own) for each, own in zip(self.held_out, found, strict=True)]

    def _fine_tune(self, number: int) -> None:
        left = [role for role in ROLES if not self.folder.model(number, role).exists()]
        if not left:
            return
        labels, start = self._labels(number), self.models(number - 1)
        for role in left:
            self._note(number, f"fine-tuning the {'pose model' if role == 'pose' else role}")
            original, own = (getattr(each, role) for each in (self.original, start))
            folder = self.folder.model(number, role)
            task = FineTuningTask(role, original, own, labels, self.steps, folder)
            self.executor.fine_tune(task, self.observer.step)
        self.folder.delete_pictures()

    def _labels(self, number: int) -> LabelSet:
        found, models = self._detections(number - 1, self.teaching), self.models(number - 1)
        count = math.ceil(_PICTURES_A_STEP * self.steps / len(self.teaching))
        tasks = [
            LabelTask(each, own, models, count, self.folder.pictures / each.key)
            for each, own in zip(self.teaching, found, strict=True)
        ]
        pictures = [p for own in self._map(number, "choosing pictures", tasks) for p in own]
        people = sum(int((~each.people.crowd).sum()) for each in pictures)
        self._note(number, f"{len(pictures):,} pictures with {people:,} model-labelled people")
        pictures += self.corrected * _CORRECTED_COUNT_FOR
        if not any(each.people[~each.people.crowd].labelled.any() for each in pictures):
            raise UserError(
                f"{LEAST_VIEWS} cameras never agree on anybody, so there is nothing to learn from. "
                "Check the calibration, run the archive with larger models, or give --labels."
            )
        skeleton = self.teaching[0].result.detected_skeleton
        return LabelSet(skeleton, tuple(pictures), model_labelled=True)

    def _detections(self, number: int, excerpts: Sequence[Excerpt]) -> list[Detections]:
        if number == 0:
            return [each.stored_detections() for each in excerpts]
        found = {each: self.folder.detections(number, each.key) for each in excerpts}
        tasks = [DetectTask(each, self.models(number)) for each in excerpts if found[each] is None]
        for own, task in zip(self._map(number, "running its models", tasks), tasks, strict=True):
            self.folder.save_detections(number, task.excerpt.key, own)
            found[task.excerpt] = own
        return [own for own in found.values() if own is not None]

    def _map(
        self, number: int, doing: str, tasks: Sequence[Callable[[WorkerContext], T]]
    ) -> Iterator[T]:
        for done, value in enumerate(self.executor.map(tasks), 1):
            self._note(number, f"{doing}, {done}/{len(tasks)} recordings")
            yield value

    def _discard(self, number: int) -> None:
        for role in ROLES:
            model = self.folder.model(number, role)
            if model.exists() and (export := cached_export(model.files(role), role)):
                export.unlink()
        self.folder.delete_models(number)

    def _note(self, number: int, text: str) -> None:
        self.observer.note(f"Round {number}: {text}.")
