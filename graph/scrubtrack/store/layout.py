"""The names inside OUT, and the version of what is stored under them."""

from typing import Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from scrubtrack.store.paths import StoragePath
from scrubtrack_operators.model.errors import UserError

FORMAT_VERSION = 2

# In OUT itself.
RECORDINGS = "recordings.parquet"
HIDDEN = ".scrubtrack"

# In each recording's folder.
CALIBRATION = "calibration.toml"
FRAMES = "frames.parquet"
KEYPOINTS = "keypoints.parquet"
MANIFEST = "manifest.json"
MATCHES = "matches.parquet"
POSES = "poses3d.parquet"
VISITS = "visits.parquet"
WORK = ".work"

RESULT_FILES = (CALIBRATION, FRAMES, KEYPOINTS, MATCHES, POSES, VISITS, MANIFEST)

# Made from a result, and withdrawn when it is replaced. OUT itself has a report too.
ANALYSIS = "analysis.json"
EXPORTS = "export"
REPORT = "report.html"
VIDEO_SUFFIX = ".mp4"

AnalysisTable = Literal[
    "positions", "people", "events", "timeline", "phases", "distances", "angles", "identities"
]
TableName = Literal[AnalysisTable, "poses3d", "visits", "keypoints", "matches", "frames"]
ANALYSIS_TABLES: tuple[AnalysisTable, ...] = get_args(AnalysisTable)

# Typed by users, in a recording's folder in OUT or in the archive.
CORRECTIONS = "corrections.toml"
PHASES = "phases.csv"

# Beside a simulated recording in the archive, for `evaluate`.
TRUTH_3D, TRUTH_2D, TRUTH_MATCHES = "truth3d.parquet", "truth2d.parquet", "truth_matches.parquet"
TRUTH_VISITS = "truth_visits.parquet"
TRUTH_FILES = (TRUTH_3D, TRUTH_2D, TRUTH_MATCHES, TRUTH_VISITS)


class Record(BaseModel):
    """Part of a document."""

    model_config = ConfigDict(frozen=True)


class Document(Record):
    """A JSON file in OUT."""

    format_version: int = FORMAT_VERSION

    @classmethod
    def load(cls, file: StoragePath) -> Self | None:
        """The document in `file`, or None if there is no such file."""
        try:
            text = file.read()
        except FileNotFoundError:
            return None
        try:
            require_known_version(Document.model_validate_json(text).format_version, file)
            return cls.model_validate_json(text)
        except ValidationError:
            raise UserError(
                f"{file} is damaged, or scrubtrack did not write it. Move it away, or choose "
                "another --out."
            ) from None

    def encode(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"

    def save(self, file: StoragePath) -> None:
        file.write(self.encode())


def require_known_version(version: int, file: StoragePath) -> None:
    if version > FORMAT_VERSION:
        raise UserError(
            f"{file} has format version {version}, and this scrubtrack knows {FORMAT_VERSION}. "
            "Upgrade scrubtrack."
        )
