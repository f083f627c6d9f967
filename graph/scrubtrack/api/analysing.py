"""Bring many analyses up to date, for the commands that then read them together."""

from collections.abc import Sequence

from scrubtrack.api.outcomes import Listener, Outcome, for_each_analysed
from scrubtrack.results.analysis import Analyzer
from scrubtrack.results.finding import finished_folders
from scrubtrack.results.result import Result
from scrubtrack.results.study.analysed import AnalysedRecording
from scrubtrack.store.folder import ResultFolder
from scrubtrack.store.paths import StoragePath


def analyse_all(
    out: StoragePath, only: Sequence[str], on_outcome: Listener | None = None
) -> tuple[dict[str, AnalysedRecording], dict[str, Outcome]]:
    """By name, the recordings whose analysis is now up to date, and what came of each."""
    by_folder: dict[ResultFolder, AnalysedRecording] = {}

    def keep(analyzer: Analyzer, notes: Sequence[str]) -> list[StoragePath]:
        # A new `Result`, since the analyzer's holds all that it has read.
        folder = analyzer.result.folder
        by_folder[folder] = AnalysedRecording(Result(folder), analyzer.inputs)
        return []

    outcomes = for_each_analysed(out, keep, only=only, on_outcome=on_outcome)
    folders = finished_folders(out, only).items()
    analysed = {name: by_folder[folder] for name, folder in folders if folder in by_folder}
    return analysed, {each.recording: each for each in outcomes}
