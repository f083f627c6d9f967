"""Whether a recording has what its method and its models need, judged before any work starts."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from scrubtrack.archive.inputs import Input, KeypointInput, VideoInput
from scrubtrack.archive.settings import Settings
from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.perception.catalogue import is_parts_model
from scrubtrack_operators.perception.pictorial.model import PartsModel


def require_enough_cameras(source: Input, settings: Settings, folder: StoragePath) -> None:
    has_depth = settings.fuses_depth and any(own.has_depth for own in source.summaries)
    if len(source.cameras) < 2 and not (has_depth or settings.method_settings.lifts):
        remedy = (
            "Leave `fusion.solo_s` out" if settings.method == "default" else "Use --method default"
        )
        missing = [name for name in source.rig.names if name not in source.cameras]
        raise UserError(
            f"{folder} has only the camera {source.cameras[0]}, and with these settings "
            f"{settings.method} takes two. {remedy}, or add {', '.join(missing) or 'a second'}."
        )


def require_suited(source: Input, settings: Settings, folder: StoragePath) -> None:
    """By the settings alone. Models that they leave open are judged once they are chosen."""
    if settings.needs_appearance and isinstance(source, KeypointInput):
        raise UserError(f"Matching by appearance needs video, and {folder} has keypoints.")
    if settings.needs_appearance and (colourless := _colourless(source)):
        raise UserError(
            f"Matching by appearance needs colour, and {_having(colourless)} only depth."
        )
    if isinstance(source, VideoInput) and settings.pose:
        require_models_fit(source, settings.detector or settings.pose, settings.pose, folder)


def depth_notes(source: Input, settings: Settings) -> Iterator[str]:
    if not settings.fuses_depth and any(own.has_depth for own in source.summaries):
        yield f"{settings.method} makes no use of depth, which is only stored."
    if settings.pose is None and (colourless := _colourless(source)):
        yield f"{_having(colourless)} depth and no colour, which takes a parts model as --pose."


def require_models_fit(source: VideoInput, detector: str, pose: str, folder: StoragePath) -> None:
    """Refuse models, named as users name them, that need what a camera lacks."""
    needs_colour, needs_depth = needs_of(pose) if is_parts_model(pose) else (True, False)
    colourless = _colourless(source)
    if colourless and (needs_colour or not is_parts_model(detector)):
        raise UserError(
            f"In {folder}, {_having(colourless)} depth and no colour, which "
            f"{pose if needs_colour else detector} needs. Name a parts model of depth alone with "
            "--pose, and no detector. `scrubtrack train parts` makes one."
        )
    flat = [own.camera for own in source.summaries if not own.has_depth]
    if flat and needs_depth:
        raise UserError(
            f"In {folder}, {_having(flat)} no depth, which {pose} needs. Put it beside the "
            f"colour as {flat[0]}.depth, or name another model with --pose."
        )


def needs_of(parts_model: str) -> tuple[bool, bool]:
    """Whether it needs colour, and whether depth. Raises `UserError` unless it is sound."""
    file = Path(parts_model).expanduser().absolute()
    return _needs(file, file.stat().st_mtime_ns if file.exists() else 0)


@lru_cache(maxsize=8)
def _needs(file: Path, _modified_ns: int) -> tuple[bool, bool]:
    model = PartsModel.load(file)
    return model.needs_colour, model.needs_depth


def _colourless(source: Input) -> list[str]:
    return [own.camera for own in source.summaries if own.kind == "depth"]


def _having(cameras: list[str]) -> str:
    return f"{', '.join(cameras)} {'has' if len(cameras) == 1 else 'have'}"
