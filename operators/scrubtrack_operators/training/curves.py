"""The plot of a training's loss and precision."""

import io

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from scrubtrack_operators.training.history import History

_THRESHOLDS = {"ap": "AP .50:.95", "ap50": "AP .50", "ap75": "AP .75"}


def plot_curves(history: History) -> bytes:
    """A PNG."""
    figure = Figure(figsize=(9, 3.4), dpi=120, layout="constrained")
    loss, precision = figure.subplots(1, 2)
    numbers = [epoch.number for epoch in history.epochs]
    loss.plot(numbers, [epoch.loss for epoch in history.epochs], ".-")
    loss.set_title("Training loss")
    measured = [history.before, *(epoch.precision for epoch in history.epochs)]
    for field, label in _THRESHOLDS.items():
        precision.plot(
            [0, *numbers], [getattr(each, field) for each in measured], ".-", label=label
        )
    precision.axvline(history.best.number, color="grey", linestyle=":", label="kept")
    precision.set(title="Precision on held-out recordings", ylim=(0, 1))
    precision.legend(frameon=False)
    for axes in (loss, precision):
        axes.set_xlabel("Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
