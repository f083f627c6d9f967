"""3D pose and identity of operating-room staff from calibrated multi-camera video."""

from importlib import import_module
from typing import TYPE_CHECKING

from scrubtrack.version import VERSION as __version__
from scrubtrack_operators.model.errors import UserError

if TYPE_CHECKING:
    from scrubtrack.api.analyze import analyze as analyze
    from scrubtrack.api.analyze import read_table as read_table
    from scrubtrack.api.calibration import check_calibration as check_calibration
    from scrubtrack.api.calibration import refine_calibration as refine_calibration
    from scrubtrack.api.check import check as check
    from scrubtrack.api.convert import convert_calibration as convert_calibration
    from scrubtrack.api.demo import demo as demo
    from scrubtrack.api.doctor import doctor as doctor
    from scrubtrack.api.evaluate import evaluate as evaluate
    from scrubtrack.api.export import export_coco as export_coco
    from scrubtrack.api.interchange import export_csv as export_csv
    from scrubtrack.api.interchange import export_trc as export_trc
    from scrubtrack.api.models import export_model as export_model
    from scrubtrack.api.models import fetch_models as fetch_models
    from scrubtrack.api.models import list_models as list_models
    from scrubtrack.api.outcomes import Outcome as Outcome
    from scrubtrack.api.render import render as render
    from scrubtrack.api.report import report as report
    from scrubtrack.api.run import RunResult as RunResult
    from scrubtrack.api.run import run as run
    from scrubtrack.api.simulate import simulate as simulate
    from scrubtrack.api.status import status as status
    from scrubtrack.api.train import train as train
    from scrubtrack.api.train_parts import cross_validate_parts as cross_validate_parts
    from scrubtrack.api.train_parts import train_parts as train_parts
    from scrubtrack.progress import Observer as Observer
    from scrubtrack.progress import TrainingObserver as TrainingObserver

# Imported on first use, so that `import scrubtrack` costs nothing.
_HOMES = {
    "Observer": "progress",
    "Outcome": "api.outcomes",
    "RunResult": "api.run",
    "TrainingObserver": "progress",
    "analyze": "api.analyze",
    "check": "api.check",
    "check_calibration": "api.calibration",
    "convert_calibration": "api.convert",
    "cross_validate_parts": "api.train_parts",
    "demo": "api.demo",
    "doctor": "api.doctor",
    "evaluate": "api.evaluate",
    "export_coco": "api.export",
    "export_csv": "api.interchange",
    "export_model": "api.models",
    "export_trc": "api.interchange",
    "fetch_models": "api.models",
    "list_models": "api.models",
    "read_table": "api.analyze",
    "refine_calibration": "api.calibration",
    "render": "api.render",
    "report": "api.report",
    "run": "api.run",
    "simulate": "api.simulate",
    "status": "api.status",
    "train": "api.train",
    "train_parts": "api.train_parts",
}

__all__ = ["UserError", "__version__"]
__all__.extend(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'scrubtrack' has no attribute {name!r}")
        return getattr(import_module(f"scrubtrack.{_HOMES[name]}"), name)
