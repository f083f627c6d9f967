"""A head and two workers, with jobs, faults and all."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import urllib.error
import urllib.request
from contextlib import closing

import duckdb
import pyarrow.parquet as pq
import pytest

import scrubtrack
from scrubtrack.executors.ray.connection import Connection
from scrubtrack.executors.ray.nodes import live_nodes
from scrubtrack.store.out import Store
from scrubtrack.store.paths import StoragePath
from tests.graph.command import call, command, flags
from tests.graph.executors.ray.local_cluster import ROOT, LocalCluster, free_port, wait_until
from tests.graph.recordings import film, keypoint_room, tables, walker_error_m

OFTEN = {"checkpoint_frames": 16}


@pytest.fixture(scope="module")
def cluster():
    port = free_port()
    with LocalCluster(f"--dashboard-port={port}") as started:
        started.dashboard = f"http://127.0.0.1:{port}"
        started.workers = [started.add_worker(num_cpus=1) for _ in range(2)]
        yield started


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return film(tmp_path_factory.mktemp("long") / "case", frames=120)


@pytest.fixture(scope="module")
def undisturbed(cluster, case, networks, tmp_path_factory):
    out = tmp_path_factory.mktemp("undisturbed")
    assert scrubtrack.run(case, out, address=cluster.address, **networks).ok
    assert walker_error_m(out / "case") < 0.02
    return tables(out / "case")


class Saboteur(scrubtrack.Observer):
    """Carries out each of `blows` in turn, at the first report at which it returns true."""

    def __init__(self, *blows):
        self.blows, self.notes = list(blows), []

    def note(self, text):
        self.notes.append(text)

    def progress(self, progress):
        if self.blows and self.blows[0](progress):
            self.blows.pop(0)

    @property
    def retries(self):
        return [note for note in self.notes if "trying again" in note]


def send_signal(processes, how):
    for process in processes:
        process.send_signal(how)
    return bool(processes)


def cameras_at_work(cluster, node=None):
    """Not those that are starting or ending. One that is frozen after it has left Ray stays for
    ever, and the loss of one that has no task is never noticed."""
    calls = ("CameraActor.begin", "CameraActor.advance")
    return [process for call in calls for process in cluster.actors(call, node)]


def parts(out):
    return {path: path.stat().st_mtime_ns for path in out.rglob("*.npz")}


def test_the_readmes_job_takes_two_rooms_to_parquet(cluster, archive, networks, tmp_path):
    keypoint_room(archive / "lab2/case-2", cameras=4)
    readme = (ROOT / "README.md").read_text().replace("\\\n", "")
    line = re.search(r"^ray job submit .*", readme, re.MULTILINE)[0]
    ours = {"http://127.0.0.1:8265": cluster.dashboard, "/mnt/": f"{tmp_path}/"}
    for theirs, replacement in ours.items():
        line = line.replace(theirs, replacement)

    job = subprocess.run(
        [*shlex.split(line), *flags(networks)],
        env=cluster.environment,
        capture_output=True,
        text=True,
        timeout=400,
    )

    assert job.returncode == 0, job.stdout + job.stderr
    assert "2/2 recordings" in job.stdout
    query = f"select recording, count(distinct person) from '{tmp_path}/out/**/poses3d.parquet'"
    assert dict(duckdb.sql(f"{query} group by 1").fetchall()) == {
        "lab1/case-1": 1,
        "lab2/case-2": 3,
    }
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{cluster.dashboard}/api/jobs/")


def test_the_demo_accepts_the_cluster(cluster, tmp_path):
    assert call("demo", "--out", tmp_path, "--address", cluster.address) == 0
    assert (tmp_path / "results/report.html").exists()


def test_dead_and_frozen_camera_actors_change_nothing(
    cluster, case, networks, undisturbed, tmp_path
):
    def after(frames, how):
        return lambda at: at.frames_done > frames and send_signal(cameras_at_work(cluster), how)

    saboteur = Saboteur(after(50, signal.SIGKILL), after(150, signal.SIGSTOP))
    settings = {"cluster": OFTEN | {"stall_s": 15}}

    result = scrubtrack.run(
        case, tmp_path, address=cluster.address, settings=settings, observer=saboteur, **networks
    )

    assert result.ok
    assert "ActorDiedError" in saboteur.retries[0]
    assert any("silent for 15 s" in note for note in saboteur.retries)
    assert tables(tmp_path / "case") == undisturbed


def test_a_dead_fusion_actor_changes_nothing(cluster, tmp_path):
    room = keypoint_room(tmp_path / "room", duration_s=30, fps=100)
    scrubtrack.run(room, tmp_path / "undisturbed", address=cluster.address)

    def midway(_):
        writing = any((tmp_path / "out").rglob("staged/*"))
        return writing and send_signal(cluster.actors("FusionActor"), signal.SIGKILL)

    saboteur = Saboteur(midway)
    result = scrubtrack.run(room, tmp_path / "out", address=cluster.address, observer=saboteur)

    assert (result.ok, len(saboteur.retries)) == (True, 1)
    assert tables(tmp_path / "out/room") == tables(tmp_path / "undisturbed/room")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["killed", "ctrl-c"])
def test_a_stopped_driver_is_resumed(cluster, case, networks, undisturbed, tmp_path, how):
    (tmp_path / "often.toml").write_text("[cluster]\ncheckpoint_frames = 16")
    out, config = tmp_path / "out", tmp_path / "often.toml"
    arguments = ("run", case, "--out", out, "--address", cluster.address, "--config", config)
    with subprocess.Popen(
        command(*arguments, *flags(networks)),
        stderr=subprocess.PIPE,
        text=True,
        # A shell leaves Ctrl-C ignored in what it runs in the background.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        wait_until(lambda: len(parts(out)) >= 8)
        actors = set(cluster.actors("CameraActor"))
        driver.send_signal(how)
        said = driver.communicate()[1]
    wait_until(lambda: actors.isdisjoint(cluster.actors("CameraActor")))
    kept, [status] = parts(out), scrubtrack.status(out)

    assert scrubtrack.run(case, out, address=cluster.address, config=config).ok

    assert (status.state, 0.3 < status.progress < 1) == ("unfinished", True)
    assert kept.items() < parts(out).items()
    assert tables(out / "case") == undisturbed
    if how == signal.SIGINT:
        assert (driver.returncode, "Traceback" in said, "Stopped" in said) == (130, False, True)


def test_a_full_disk_is_survived(cluster, case, networks, undisturbed, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=100k", "tmpfs", tmp_path]
    if os.geteuid() or subprocess.run(mount).returncode:
        pytest.skip("needs leave to mount a small disk")
    how = networks | {"address": cluster.address, "settings": {"cluster": OFTEN | {"attempts": 1}}}
    try:
        [status] = scrubtrack.run(case, tmp_path, **how).recordings
        assert (status.state, "No space left" in status.reason) == ("failed", True)
        assert parts(tmp_path)
        assert not list(tmp_path.rglob("poses3d.parquet"))

        subprocess.run(["mount", "-o", "remount,size=20m", tmp_path], check=True)
        assert scrubtrack.run(case, tmp_path, **how).ok
        assert tables(tmp_path / "case") == undisturbed
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_two_jobs_on_one_out_leave_whole_results(cluster, tmp_path):
    for name in "abcdef":
        shutil.copytree(keypoint_room(tmp_path / "room"), tmp_path / "archive" / name)
    arguments = (
        "run",
        tmp_path / "archive",
        "--out",
        tmp_path / "out",
        "--address",
        cluster.address,
    )

    jobs = [subprocess.Popen(command(*arguments, "--method", m)) for m in ("default", "jiang2022")]

    assert [job.wait() for job in jobs] == [0, 0]
    store = Store(StoragePath.parse(tmp_path / "out"))
    assert all(store.folder(name).is_intact(store.folder(name).manifest()) for name in "abcdef")
    assert pq.read_table(tmp_path / "out/recordings.parquet")["recording"].to_pylist() == [
        *"abcdef"
    ]


def test_a_path_that_workers_cannot_see_is_caught_before_work(cluster, tmp_path, monkeypatch):
    keypoint_room(tmp_path / "room")
    monkeypatch.chdir(tmp_path)
    private = "/proc/self/cwd"  # another folder in each process, as a local disk is on each node

    for archive, out in (
        (f"{private}/room", tmp_path / "out"),
        (tmp_path / "room", f"{private}/o"),
    ):
        with pytest.raises(scrubtrack.UserError, match=f"can't see {private}"):
            scrubtrack.run(archive, out, address=cluster.address)

    assert not list(tmp_path.rglob("poses3d.parquet"))


def test_gpus_that_will_never_come_are_refused(cluster, archive, tmp_path):
    for name in ("net.py", "net.pth"):
        (tmp_path / name).touch()
    models = dict.fromkeys(("detector", "pose"), f"{tmp_path}/net.py,{tmp_path}/net.pth")

    with pytest.raises(scrubtrack.UserError, match="Ray has no GPU and can start none"):
        scrubtrack.run(archive, tmp_path / "out", device="gpu", address=cluster.address, **models)


def test_a_program_can_use_the_cluster_and_a_ray_of_its_own_in_turn(cluster, monkeypatch):
    for address in (cluster.address, None, cluster.address):
        with monkeypatch.context() as patch, closing(Connection(address)) as connection:
            if address is None:
                patch.delenv("RAY_AUTH_TOKEN")
            connection.open()
            assert len(live_nodes()) == (3 if address else 1)


def test_the_doctor_examines_every_node(cluster, archive, tmp_path):
    how = {"models": tmp_path / "models", "address": cluster.address}

    findings = scrubtrack.doctor(archive, tmp_path / "out", **how)

    verdicts = {"versions": "ok", "GPU": "ok", "weights": "warning", "ARCHIVE": "ok", "OUT": "ok"}
    assert [(each.check, each.verdict) for each in findings] == [*verdicts.items()] * 3
    assert not list((tmp_path / "out").iterdir())


def test_a_dead_node_changes_nothing(cluster, case, networks, undisturbed, tmp_path):
    """Last in this file, since it leaves the cluster a worker short."""

    def power_cut(at):
        busy = [node for node in cluster.workers if cameras_at_work(cluster, node)]
        return at.frames_done > 60 and busy and not cluster.kill(busy[0])

    saboteur = Saboteur(power_cut)
    how = {"address": cluster.address, "settings": {"cluster": OFTEN}, "observer": saboteur}

    assert scrubtrack.run(case, tmp_path, **how, **networks).ok
    assert saboteur.retries
    assert tables(tmp_path / "case") == undisturbed
