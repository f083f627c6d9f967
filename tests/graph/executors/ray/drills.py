"""Tasks that do no work, and so can run on GPUs that Ray only believes in."""

import os
import time
import uuid
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Drill:
    """Signs in with its device and process, then waits until `together` tasks have."""

    register: Path
    together: int = 1
    raises: Exception | None = None
    only_on_gpu: str | None = None
    frames: int = 1
    frames_done: int = 0

    def steps(self, bench):
        self.register.mkdir(exist_ok=True)
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "")
        (self.register / f"{bench.device}_{gpu}_{os.getpid()}_{uuid.uuid4().hex}").touch()
        if self.raises and self.only_on_gpu in (None, gpu):
            raise self.raises
        deadline = time.monotonic() + 120
        while len(signed(self.register)) < self.together:
            assert time.monotonic() < deadline, "the others never came"
            time.sleep(0.2)
            yield 0
        yield 1


@dataclass(frozen=True)
class Outage(Drill):
    """The first time, it takes the folder `mount` away and fails."""

    mount: Path | None = None

    def steps(self, bench):
        if not signed(self.register):
            yield from super().steps(bench)
            self.mount.rmdir()
            raise OSError("stale file handle")
        yield from super().steps(bench)


def signed(register):
    """The device, GPU and process of each task that has begun."""
    return [tuple(path.name.split("_")[:3]) for path in register.glob("*")]
