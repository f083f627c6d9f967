"""What `scrubtrack train parts` prints."""

import shlex
from typing import TYPE_CHECKING

from scrubtrack.cli.display import console, number, say
from scrubtrack.cli.evaluate import pck_table

if TYPE_CHECKING:
    from scrubtrack.api.train_parts import TrainedParts
    from scrubtrack_operators.training.pictorial.parts_training import CrossValidation

_TITLE = "PCK (%) of {} at α = 0.2, in the labelled boxes"


def show_trained(trained: "TrainedParts") -> None:
    title, found = _TITLE.format(" + ".join(trained.descriptors)), trained.detection
    console().print(pck_table(title, {"Held out": trained.pck}), "")
    say(
        f"In {found.pictures} whole picture(s), at a score of 0.4: recall "
        f"{number(found.recall, '.3f')}, precision {number(found.precision, '.3f')}."
    )
    say(f"To use it: scrubtrack run ARCHIVE --out OUT --pose {shlex.quote(str(trained.model))}")


def show_folds(scores: "CrossValidation") -> None:
    rows = {f"Left out: {', '.join(fold.recordings)}": fold.pck for fold in scores.folds}
    title = _TITLE.format(" + ".join(scores.descriptors))
    console().print(pck_table(title, rows | {"Mean": scores.pck}))
