from io import BytesIO

import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.text import read_toml


def test_a_long_polygon_fits_on_one_line():
    corners = [[0.5, -1.25e-7]] * 1000

    assert read_toml(BytesIO(f"a = {corners}".encode()), "s.toml") == {"a": corners}


@pytest.mark.parametrize("part", ["a.", "1.", '"1.5,".'])
def test_a_key_that_would_take_long_to_parse_is_refused(part):
    with pytest.raises(UserError, match="key has more than"):
        read_toml(BytesIO(f"{part * 20_000}a = 1".encode()), "s.toml")
