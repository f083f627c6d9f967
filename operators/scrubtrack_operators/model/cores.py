"""How many cores this process may use."""

import os

import loky
import psutil

_SAMPLE_S = 0.2


def allowed_cores() -> int:
    """Those that its affinity and its container's quota allow, as under Slurm or Kubernetes."""
    return int(loky.cpu_count())


def free_cores() -> int:
    """Those of `allowed_cores` that other work leaves idle just now, and at least one."""
    busy_percent = psutil.cpu_percent(_SAMPLE_S, percpu=True)
    own = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(busy_percent))
    idle = sum(1 - busy_percent[core] / 100 for core in own if core < len(busy_percent))
    return max(1, min(round(idle), allowed_cores()))
