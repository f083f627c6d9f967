"""Calibrations from real footage of boards, against those of the tools that it was made for.

    python benchmarks/board.py

Needs ../shared/data/boards. Rigs are compared after a turn and a shift, with no scaling. Prints
one JSON object.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.survey.board.footage import CASES, errors_on


def main() -> None:
    figures = {}
    for name, has_lenses in CASES:
        began_s = time.process_time()
        with TemporaryDirectory() as scratch:
            errors = errors_on(name, has_lenses, Path(scratch))
        errors["cpu_s"] = time.process_time() - began_s
        key = f"{name}, lenses {'given' if has_lenses else 'found'}"
        figures[key] = {what: round(value, 2) for what, value in errors.items()}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
