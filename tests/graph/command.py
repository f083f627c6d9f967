"""The `scrubtrack` command, as a process of its own or inside this one."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from scrubtrack.cli.main import main

BIN = Path(sys.executable).parent


def command(*arguments):
    return [str(BIN / "scrubtrack"), *map(str, arguments)]


def flags(networks):
    return ["--detector", networks["detector"], "--pose", networks["pose"]]


def spawn(*arguments, **how):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=400, **how)


def call(*arguments):
    """The exit status. What was printed is in `capsys`."""
    with patch("sys.argv", command(*arguments)), pytest.raises(SystemExit) as ending:
        main()
    return ending.value.code
