"""One analysed recording, as far as a study needs it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from scrubtrack.archive.settings import Settings
from scrubtrack.results.analysis_inputs import AnalysisInputs
from scrubtrack.results.result import Result
from scrubtrack.store.manifest import Manifest, Model
from scrubtrack_operators.analysis.study.case import CaseTables
from scrubtrack_operators.analysis.study.methods import Provenance
from scrubtrack_operators.analysis.study.occupancy import CameraPlaces
from scrubtrack_operators.fusion.methods import METHODS
from scrubtrack_operators.perception.catalogue import NAMED_MODELS


@dataclass(frozen=True)
class AnalysedRecording:
    """A result whose analysis is up to date, and what that was made from."""

    result: Result
    inputs: AnalysisInputs

    @property
    def cameras(self) -> CameraPlaces:
        rig = self.result.rig
        return dict(zip(rig.names, self.result.floor.to_floor(rig.centres), strict=True))

    def tables(self) -> CaseTables:
        names = ("positions", "timeline", "phases", "people")
        positions, timeline, phases, people = (self.result.table(f"{n}.parquet") for n in names)
        return CaseTables(positions, timeline, phases, people, self.inputs.study)

    def provenance(self, tables: CaseTables, *, has_xray: bool, name_files: bool) -> Provenance:
        """`name_files` is whether a model of the user's own may go by its file's name."""
        manifest, corrections = self.result.manifest, self.inputs.corrections
        models = None
        if used := manifest.models:
            detector, pose = (_describe(model, name_files) for model in (used.detector, used.pose))
            models = pose if pose == detector else f"{detector} with {pose}"
        inferred = tables.phases["inferred"].to_pylist()
        typed = (corrections.split, corrections.merge, corrections.drop, corrections.role)
        return Provenance(
            version=manifest.scrubtrack_version,
            models=models,
            method=manifest.settings["method"],
            cameras=sum(camera.coverage > 0 for camera in manifest.summary.cameras),
            fps=float(np.round(manifest.summary.frames / manifest.summary.duration_s, 2)),
            self_calibrated=not manifest.survey.keeps_frame,
            changed=tuple(_changed_settings(manifest, self.inputs)),
            settings=self.inputs.study,
            corrections=sum(map(len, typed)),
            phases=None if not inferred else "inferred" if all(inferred) else "typed",
            watched_s=float(tables.watched_s.sum()),
            has_xray=has_xray,
        )


def _describe(model: Model, name_files: bool) -> str:
    if model.name in NAMED_MODELS:
        return model.name
    name = PurePath(model.name).name if name_files else "a custom model"
    return f"{name} (hash {model.digest.rpartition(':')[2][:7]})"


def _changed_settings(manifest: Manifest, inputs: AnalysisInputs) -> Iterator[str]:
    """Of the tables that tune a method. The others describe a room, with its paths and dates."""
    used = manifest.settings | inputs.study.model_dump(mode="json", include={"analysis"})
    method = METHODS.get(used["method"])
    tuning = {"survey", "identity", "analysis", method and method.table}
    tuning |= {"perception"} if manifest.models else set()
    for table, defaults in Settings().model_dump(mode="json").items():
        for key, value in used.get(table, {}).items() if table in tuning else ():
            if value != defaults.get(key):
                yield f"{table}.{key} = {value}"
