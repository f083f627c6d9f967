"""Placement, order and retries, on a real Ray whose GPUs are simulated."""

import os
import urllib.request
from collections import Counter
from contextlib import closing, contextmanager, suppress

import pytest
import yaml
from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID as HEAD

from scrubtrack import Observer, UserError
from scrubtrack.archive.settings import ClusterSettings
from scrubtrack.executors.ray.connection import Connection
from scrubtrack.executors.ray.nodes import live_nodes
from scrubtrack.executors.ray.preflight import NodePreflight
from scrubtrack.executors.ray.scheduler import Scheduler
from scrubtrack.planning.planner import Job
from scrubtrack.store.folder import RunState
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from tests.graph.executors.ray.drills import Drill, Outage, signed
from tests.graph.executors.ray.local_cluster import LocalCluster, free_port, wait_until


def job(name, cameras, fusion):
    return Job(name, RunState(source=name), tuple(cameras), fusion)


def schedule(jobs, folder, *, gpu=False, observer=None, mounts=(), **settings):
    """Each job's reason for failing, or None, in the order in which they ended."""
    store, ends = Store(StoragePath.parse(folder)), {}
    store.remember(memory := store.memory())
    Scheduler(
        jobs,
        ClusterSettings(wait_s=120, **settings),
        NodePreflight(
            store, memory.identity, tuple((StoragePath.parse(mount),) for mount in mounts)
        ),
        gpu=gpu,
        elastic=True,
        observer=observer or Observer(),
        on_end=lambda ended, reason: ends.update({ended.name: reason}),
    ).run()
    return ends


@pytest.fixture(scope="module")
def cluster():
    port = free_port()
    options = ("--include-dashboard=false", f"--metrics-export-port={port}")
    with LocalCluster(*options, RAY_metrics_report_interval_ms="500") as started:
        token = {"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"}
        started.metrics = urllib.request.Request(f"http://127.0.0.1:{port}/metrics", headers=token)
        yield started


@contextmanager
def node(cluster, **options):
    """Connected, and with one worker node that is gone afterwards."""
    worker = cluster.add_worker(**options)
    with closing(Connection(cluster.address)) as connection:
        connection.open()
        wait_until(lambda: len(live_nodes()) == 2)
        try:
            yield connection
        finally:
            cluster.kill(worker)
            wait_until(lambda: len(live_nodes()) == 1)


@pytest.mark.parametrize(("gpus", "videos", "to_a_gpu"), [(1, 4, 2), (2, 6, 2), (8, 8, 1)])
def test_camera_actors_fill_the_gpus_evenly_and_fusion_still_runs(
    cluster, tmp_path, gpus, videos, to_a_gpu
):
    camera = Drill(tmp_path / "cameras", together=gpus * to_a_gpu)
    jobs = [job(str(n), [camera] * 2, Drill(tmp_path / "fusion")) for n in range(videos // 2)]

    with node(cluster, num_cpus=2, num_gpus=gpus) as connection:
        ends = schedule(jobs, tmp_path / "out", gpu=connection.uses_gpus("auto"))

    assert ends == dict.fromkeys(each.name for each in jobs)
    actors = Counter((device, gpu) for device, gpu, _ in set(signed(tmp_path / "cameras")))
    assert actors == {("cuda", str(gpu)): to_a_gpu for gpu in range(gpus)}
    assert {(device, gpu) for device, gpu, _ in signed(tmp_path / "fusion")} == {("cpu", "")}


def test_on_one_core_fusion_overtakes_later_cameras_and_metrics_show_the_queue(cluster, tmp_path):
    both, lines = tmp_path / "both", set()
    waits_for_the_first_fusion = Drill(both, together=3)
    first = job("first", [Drill(tmp_path / "early")], Drill(both))
    second = job("second", [waits_for_the_first_fusion, Drill(tmp_path / "late")], Drill(both))

    class Scraper(Observer):
        def progress(self, progress):
            with suppress(OSError), urllib.request.urlopen(cluster.metrics) as page:
                lines.update(line for line in page.read().decode().splitlines() if "scrub" in line)
            queued = (line for line in lines if 'stage="camera"' in line and line.endswith(" 1.0"))
            if progress.recordings_done and any(queued):
                (both / "seen_by_the_scraper").touch()

    with node(cluster, num_cpus=1):
        ends = schedule([first, second], tmp_path / "out", observer=Scraper())

    assert list(ends.items()) == [("first", None), ("second", None)]
    assert any(line.startswith("ray_scrubtrack_frames_per_second") for line in lines)
    assert signed(tmp_path / "early") == signed(tmp_path / "late")  # one actor, kept


def test_only_faults_of_the_machinery_are_tried_again(cluster, tmp_path):
    errors = {"disk": OSError("gone"), "input": UserError("bad video"), "bug": KeyError("k")}
    fine = Drill(tmp_path / "fine")
    jobs = [job(name, [Drill(tmp_path / name, raises=e)], fine) for name, e in errors.items()]

    with node(cluster, num_cpus=1):
        ends = schedule([*jobs, job("good", [fine], fine)], tmp_path / "out", attempts=2)

    assert ends == {
        "disk": "Gave up after 2 attempts. OSError: gone",
        "input": "bad video",
        "bug": "Unexpected KeyError: 'k'",
        "good": None,
    }
    assert [len(signed(tmp_path / name)) for name in errors] == [2, 1, 1]


def test_a_faulty_gpu_is_quarantined_and_fails_no_recording(cluster, tmp_path):
    tried, fusion = tmp_path / "tried", Drill(tmp_path / "fusion")
    until_two_faults = Drill(tried, 4, RuntimeError("CUDA error"), only_on_gpu="1")
    jobs = [job(str(n), [until_two_faults], fusion) for n in range(6)]
    seen = []

    class Release(Observer):
        def note(self, text):
            seen.append(text)
            if len(seen) == 2:
                (tried / "let_go_0").touch()

    with node(cluster, num_cpus=2, num_gpus=2):
        ends = schedule(jobs, tmp_path / "out", gpu=True, actors_per_gpu=1, observer=Release())

    assert list(ends.values()) == [None] * 6
    assert Counter(gpu for _, gpu, _ in signed(tried))["1"] == 2


def test_an_outage_of_storage_is_waited_out_but_not_at_the_start(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("scrubtrack.executors.ray.pool.RECHECK_S", 0.5)
    mount = tmp_path / "mount"
    jobs = [job("case", [], Outage(tmp_path / "fusion", mount=mount))]

    class Remount(Observer):
        def note(self, text):
            if "could not start" in text:
                mount.mkdir()

    with node(cluster, num_cpus=1):
        with pytest.raises(UserError, match=r"No actor can start.*can't see .*mount"):
            schedule(jobs, tmp_path / "out", mounts=[mount], observer=Remount())
        assert schedule(jobs, tmp_path / "out", mounts=[mount], observer=Remount()) == {
            "case": None
        }

    assert len(signed(tmp_path / "fusion")) == 2


def test_pools_grow_from_no_gpu_with_an_autoscaler_and_let_its_nodes_go(tmp_path):
    file = tmp_path / "autoscaling.yaml"
    cluster = LocalCluster(
        *("--include-dashboard=false", f"--autoscaling-config={file}"),
        RAY_FAKE_CLUSTER="1",
        RAY_enable_autoscaler_v2="1",
        RAY_CLOUD_INSTANCE_ID=HEAD,
        RAY_OVERRIDE_NODE_ID_FOR_TESTING=HEAD,
        AUTOSCALER_UPDATE_INTERVAL_S="1",
    )
    worker = {"CPU": 2, "GPU": 1, "object_store_memory": 80_000_000}
    # As an external provider, because Ray's wheel lacks the defaults of its type "fake_multinode".
    module = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
    provider = {"type": "external", "module": module}
    provider |= {"gcs_address": cluster.address, "head_node_id": HEAD}
    provider |= {"use_node_id_as_ip": True, "disable_node_updaters": True}
    config = {
        "cluster_name": "test",
        "provider": provider | {"disable_launch_config_check": True, "launch_multiple": True},
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        "setup_commands": [],
        "head_setup_commands": [],
        "worker_setup_commands": [],
        "max_workers": 2,
        "idle_timeout_minutes": 0.1,
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "gpu": {"resources": worker, "node_config": {}, "max_workers": 2},
        },
    }
    file.write_text(yaml.safe_dump(config))
    cameras = [Drill(tmp_path / "cameras", together=2)] * 2

    with cluster, closing(Connection(cluster.address)) as connection:
        gpu = connection.uses_gpus("auto")
        jobs = [job("case", cameras, Drill(tmp_path / "fusion"))]
        ends = schedule(jobs, tmp_path / "out", gpu=gpu, actors_per_gpu=1)
        wait_until(lambda: len(live_nodes()) == 1)

    assert ends == {"case": None}
    assert [(device, gpu) for device, gpu, _ in set(signed(tmp_path / "cameras"))] == [
        ("cuda", "0")
    ] * 2
