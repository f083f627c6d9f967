"""Numba's cache knows only the file of the cached function. Ours must know its callees' too."""

import subprocess
import sys

OUTER = """
from scrubtrack_operators.model.kernel import entry_kernel
from toy.inner import answer

@entry_kernel
def ask():
    return answer()
"""
INNER = """
from scrubtrack_operators.model.kernel import kernel

@kernel
def answer():
    return {}
"""
PROGRAM = "from toy.outer import ask; print(ask(), len(ask.stats.cache_hits))"


def test_a_kernel_is_cached_until_a_callee_in_another_file_changes(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "outer.py").write_text(OUTER)

    def answer_and_hits(value):
        (tmp_path / "toy" / "inner.py").write_text(INNER.format(value))
        printed = subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], cwd=tmp_path)
        return tuple(map(int, printed.split()))

    assert [answer_and_hits(value) for value in (1, 1, 2)] == [(1, 0), (1, 1), (2, 0)]
