"""The table by which users judge a calibration that was just made."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from scrubtrack.cli.display import console, table

if TYPE_CHECKING:
    from scrubtrack_operators.survey.solver.accuracy import CameraAccuracy


def show_accuracy(title: str | None, cameras: Sequence["CameraAccuracy"]) -> None:
    heads = ("Camera", "Points", "Error px", "Error mm", "Rotation", "Position", "Focal length px")
    rows = (
        (
            own.camera,
            f"{own.points:,}",
            f"{own.error_px:.1f}",
            f"{1000 * own.error_m:.1f}",
            f"± {own.turn_sigma_deg:.2f}°",
            f"± {100 * own.position_sigma_m:.1f} cm",
            f"{own.focal_px:.0f} "
            + (f"± {own.focal_sigma_px:.0f}" if own.focal_sigma_px else "given"),
        )
        for own in cameras
    )
    console().print(table(title, heads, rows), "")
