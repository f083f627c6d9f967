"""The task that fine-tunes one network, with a checkpoint after each epoch."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import torch

from scrubtrack.store.adapted import ModelFolder
from scrubtrack_operators.perception.catalogue import ModelFiles
from scrubtrack_operators.perception.presets import Role
from scrubtrack_operators.training.adaptation.fine_tuning import FineTuner, Replica
from scrubtrack_operators.training.hardware import Hardware
from scrubtrack_operators.training.labels import LabelSet

OnStep = Callable[[int, int, float], None]


@dataclass(frozen=True)
class FineTuningTask:
    """Carries on from `start`, which is `original` or was adapted from it, into `folder`."""

    role: Role
    original: ModelFiles
    start: ModelFiles
    labels: LabelSet
    steps: int
    folder: ModelFolder

    def run(self, hardware: Hardware, replica: Replica, on_step: OnStep) -> None:
        """Every replica calls this, and the first alone reports and writes."""
        tuner = FineTuner(
            self.role, self.original, self.start, self.labels, self.steps, hardware, replica
        )
        progress, epochs_done = self.folder.progress, 0
        if progress.exists():
            saved = torch.load(io.BytesIO(progress.read()), map_location="cpu", weights_only=True)
            tuner.restore(saved["state"])
            epochs_done = saved["epochs"]
        for epoch in range(epochs_done, tuner.epochs):
            for step, loss in enumerate(tuner.epoch(epoch), epoch * tuner.steps + 1):
                if replica.rank == 0:
                    on_step(step, tuner.epochs * tuner.steps, loss)
            if replica.rank == 0:
                torch.save({"state": tuner.state(), "epochs": epoch + 1}, data := io.BytesIO())
                progress.write(data.getvalue())
        if replica.rank == 0:
            self.folder.write(*tuner.model_bytes())
            progress.delete()
