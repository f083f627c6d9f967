"""Published weights: each is downloaded once, and verified whenever it is used."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scrubtrack_operators.model.errors import UserError

_CONNECT_TIMEOUT_S = 5
_READ_TIMEOUT_S = 30


@dataclass(frozen=True)
class Download:
    """A published file of weights.

    Attributes:
        name: what `scrubtrack models fetch` calls it.
        sha256_prefix: as many of the first hex digits of its SHA-256 as are published.
    """

    name: str
    url: str
    file_name: str
    sha256_prefix: str


def fetch(weights: Download, folder: Path) -> Path:
    """The verified file in `folder`, downloaded first if it is not there.

    A file that is there needs neither the network nor leave to write. Of several processes that
    lack it, one downloads and the others wait.
    """
    path = folder / weights.file_name
    try:
        if not path.exists():
            _download_once(weights, path)
    except OSError as error:
        raise UserError(
            f"{folder}: can't store {weights.file_name} there ({error.strerror or error}). "
            "Name a folder that has the file, or one that can be written, with --models FOLDER."
        ) from error
    verify(weights, path)
    return path


def verify(weights: Download, path: Path) -> None:
    """Raise `UserError` unless `path` is the published file. The file is left as it is."""
    if not path.exists():
        raise UserError(f"{path} is missing. {_how_to_supply(weights)}")
    digest = sha256(path)
    if not digest.startswith(weights.sha256_prefix):
        raise UserError(
            f"{path} is damaged or is not {weights.name}: its SHA-256 is {digest}, which should "
            f"begin {weights.sha256_prefix}. Move it away, then copy or fetch it again."
        )


def sha256(path: Path) -> str:
    """The hex digest of a model's file."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(
            f"{path} can't be read ({error.strerror}). Check the path and its permissions."
        ) from error


def _download_once(weights: Download, path: Path) -> None:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():
            return
        with tempfile.TemporaryDirectory(prefix=".download-", dir=path.parent) as staging:
            staged = Path(staging, "part")
            _download(weights, staged)
            staged.replace(path)


def _download(weights: Download, target: Path) -> None:
    # `pooch.retrieve` checks only whole hashes, and replaces a file that fails the check.
    from pooch import HTTPDownloader
    from requests import HTTPError, RequestException

    failure = f"Can't download {weights.file_name} from {weights.url}"
    download = HTTPDownloader(timeout=(_CONNECT_TIMEOUT_S, _READ_TIMEOUT_S), chunk_size=2**20)
    try:
        download(weights.url, str(target), None)
    except RequestException as error:
        cause = "no connection, or it broke"
        if isinstance(error, HTTPError) and error.response is not None:
            cause = f"the server answered {error.response.status_code}"
        raise UserError(f"{failure}: {cause}. {_how_to_supply(weights)}") from error
    if not (digest := sha256(target)).startswith(weights.sha256_prefix):
        cause = (
            f"what came has the SHA-256 {digest}, which should begin {weights.sha256_prefix}. "
            "A proxy may have sent a page of its own"
        )
        raise UserError(f"{failure}: {cause}. {_how_to_supply(weights)}")


def _how_to_supply(weights: Download) -> str:
    return (
        f"Run `scrubtrack models fetch {weights.name} --to FOLDER` on a connected machine, "
        "carry the folder here and pass `--models FOLDER`."
    )
