import tarfile
from pathlib import Path

import pytest

from tests.graph.conftest import work  # noqa: F401 (a fixture)


@pytest.fixture
def released(tmp_path):
    """A folder with the archive, OUT and truth that make_format1.py describes."""
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as packed:
        packed.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"
