import io

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from scrubtrack_operators.sources.video.read_ahead import FIRST_BYTES, ReadAhead

DATA = np.random.default_rng(0).bytes(40 * 2**20)


class Requests(io.BytesIO):
    def __init__(self):
        super().__init__(DATA)
        self.sizes = []

    def read(self, size):
        self.sizes.append(size)
        return super().read(size)


def test_reading_straight_through_takes_few_requests_and_a_header_one():
    with ReadAhead(stored := Requests()) as file:
        assert file.read(100) == DATA[:100]
        assert stored.sizes == [FIRST_BYTES]
        assert b"".join(iter(lambda: file.read(FIRST_BYTES), b"")) == DATA[100:]
    assert len(stored.sizes) <= 11  # of 160 without


@settings(max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(-(2**20), 2**23), st.integers(0, 2**22)), max_size=8))
def test_any_jumps_and_reads_give_the_files_bytes(moves):
    with ReadAhead(Requests()) as file:
        for jump, size in moves:
            start, data = file.seek(jump, io.SEEK_CUR), b""
            while more := file.read(size - len(data)):
                data += more
            assert data == DATA[start : start + size]
            assert file.tell() == start + len(data)
