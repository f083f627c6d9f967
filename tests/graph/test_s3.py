"""An archive and an OUT on a real S3 server."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import suppress

import pytest
from pyarrow import fs

import scrubtrack
from scrubtrack.store.paths import StoragePath
from tests.graph.command import flags, spawn
from tests.graph.executors.ray.local_cluster import free_port, wait_until
from tests.graph.recordings import keypoint_room, snapshot, tables

SECRET = secrets.token_hex(20)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """SeaweedFS on loopback, with the bucket `clinic`, and the environment that leads to it."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed`")
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    user = {"name": "test", "credentials": [{"accessKey": "tester", "secretKey": SECRET}]}
    (folder / "users.json").write_text(json.dumps({"identities": [user | {"actions": ["Admin"]}]}))
    server = ["weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/users.json"]
    server += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    server += ["-master.volumeSizeLimitMB=64", "-volume.max=20", "-master.electionTimeout=1s"]
    server += [f"-s3.port={port}", "-s3.port.iceberg=0", f"-s3.port.grpc={free_port()}"]
    for part in ("master", "volume", "filer"):
        server += [f"-{part}.port={free_port()}", f"-{part}.port.grpc={free_port()}"]
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "tester",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with pytest.MonkeyPatch.context() as patch, subprocess.Popen(server, **quiet) as process:
        for key, value in environment.items():
            patch.setenv(key, value)
        client = fs.S3FileSystem(
            endpoint_override=os.environ["AWS_ENDPOINT_URL"], allow_bucket_creation=True
        )

        def writable():
            assert process.poll() is None
            with suppress(OSError):
                client.create_dir("clinic")
                client.open_output_stream("clinic/ready").close()
                return True

        try:
            wait_until(writable)
            yield client
        finally:
            process.kill()


def test_a_run_from_s3_to_s3_equals_a_local_one(s3, archive, networks, tmp_path, work):
    keypoint_room(archive / "salle 2/café")
    for file, data in snapshot(archive).items():
        StoragePath.parse(f"s3://clinic/archive/{file.relative_to(archive)}").write(data)
    scrubtrack.run(archive, tmp_path / "local", **networks)

    ended = spawn("run", "s3://clinic/archive", "--out", "s3://clinic/out", *flags(networks))

    assert ended.returncode == 0, ended.stderr
    (copy := tmp_path / "copy").mkdir()
    for entry in s3.get_file_info(fs.FileSelector("clinic/out", recursive=True)):
        if entry.is_file:
            key = entry.path.removeprefix("clinic/out/")
            StoragePath.parse(copy / key).write(s3.open_input_stream(entry.path).read())
    for name in ("lab1/case-1", "salle 2/café"):
        assert tables(copy / name) == tables(tmp_path / "local" / name)
    said = [ended.stdout.encode(), ended.stderr.encode(), *snapshot(copy).values()]
    assert not any(SECRET.encode() in text for text in said)
    assert not list(copy.rglob("*.staged"))
    assert len(scrubtrack.run("s3://clinic/archive/lab1", "s3://clinic/out").skipped) == 1
    assert [each.state for each in scrubtrack.status("s3://clinic/out")] == ["done", "done"]


def test_a_write_that_fails_midway_leaves_the_old_object(s3):
    file = StoragePath.parse("s3://clinic/atomic/file")
    file.write(b"old")

    with pytest.raises(TypeError):
        file.write(object())

    assert (file.read(), file.parents[0].listing().files) == (b"old", ("file",))


def test_wrong_keys_and_buckets_give_one_message(s3, tmp_path):
    room = keypoint_room(tmp_path / "room")
    wrong = os.environ | {"AWS_SECRET_ACCESS_KEY": "not-the-secret"}

    for ended in (
        spawn("run", "s3://clinic/archive", "--out", tmp_path / "out", env=wrong),
        spawn("run", room, "--out", "s3://clinic/out", env=wrong),
        spawn("run", "s3://elsewhere/archive", "--out", tmp_path / "out"),
    ):
        [message] = ended.stderr.splitlines()
        assert (ended.returncode, "s3://" in message, "not-the-secret" in message) == (
            2,
            True,
            False,
        )
