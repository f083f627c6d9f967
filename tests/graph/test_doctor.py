"""One node's checks. `executors/ray/test_cluster.py` has the doctor on a cluster."""

import os
from importlib import import_module

doctor = import_module("scrubtrack.api.doctor")


def test_it_tries_the_gpus_that_the_node_was_given_and_no_others(monkeypatch):
    def try_gpu(device):
        return os.environ.get("CUDA_VISIBLE_DEVICES", "0,1,2,3").split(",")[int(device[-1])]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    monkeypatch.setattr(doctor, "try_gpu", try_gpu)
    assert doctor._gpus(2) == "2, 3"
