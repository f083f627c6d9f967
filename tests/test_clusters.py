"""The files in clusters/, as far as they can be checked without their platforms."""

import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from dockerfile_parse import DockerfileParser
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from typer.main import get_command

from scrubtrack.cli.main import app
from scrubtrack.executors.telemetry import NO_TELEMETRY

ROOT = Path(__file__).resolve().parents[1]
CLUSTERS = ROOT / "clusters"
QUIET = {key: value for key, value in NO_TELEMETRY.items() if key.startswith(("RAY", "ORT"))}
SAFE = QUIET | {"RAY_AUTH_MODE": "token"}


def test_the_image_is_quiet_unprivileged_and_copies_what_exists():
    with (CLUSTERS / "Dockerfile").open("rb") as file:
        image = DockerfileParser(fileobj=file)
        steps = [(step["instruction"], step["value"]) for step in image.structure]
        image_variables = image.envs

    assert SAFE.items() <= image_variables.items()
    copied = [name for kind, value in steps if kind == "COPY" for name in value.split()[:-1]]
    assert all((ROOT / name).exists() for name in copied)
    assert {f"!{name}" for name in copied} <= set((ROOT / ".dockerignore").read_text().split())
    assert [value for kind, value in steps if kind == "USER"] == ["${UID}"]
    assert ("ARG", "UID=1000") in steps
    assert "/usr/local/nvidia/lib64" in image_variables["LD_LIBRARY_PATH"]
    assert ("RUN", "echo '{}' > ray_bootstrap_config.yaml") in steps


def test_the_images_pins_lie_within_the_declared_ranges():
    lines = (CLUSTERS / "constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]

    for needed in map(Requirement, declared):
        if needed.name != "torch":
            assert pins[canonicalize_name(needed.name)] in needed.specifier, needed


def test_the_ray_job_has_valid_pods_a_token_and_a_command_that_parses():
    job = yaml.safe_load((CLUSTERS / "rayjob.yaml").read_text())["spec"]
    cluster = job["rayClusterSpec"]

    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "x"}} | group["template"]
        kubernetes_validate.validate(pod, "1.33", strict=True)
        environment = pod["spec"]["containers"][0]["env"]
        assert {each["name"]: each["value"] for each in environment} == QUIET
    limits = [
        group["template"]["spec"]["containers"][0]["resources"]["limits"]
        for group in cluster["workerGroupSpecs"]
    ]
    assert ["nvidia.com/gpu" in each for each in limits] == [True, False]
    assert job["backoffLimit"] == 0
    assert cluster["authOptions"] == {"mode": "token"}
    _, name, *arguments = shlex.split(job["entrypoint"])
    assert get_command(app).commands[name].make_context(name, arguments).params["device"] == "gpu"


def test_the_on_premises_file_passes_rays_own_validation():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((CLUSTERS / "on-premises.yaml").read_text()))

    validate_config(config)
    # `ray up` exports 1 ahead of each command.
    assert config["head_start_ray_commands"][-1].startswith("RAY_enable_autoscaler_v2=0 ray start")
    assert {f"--env={key}={value}" for key, value in SAFE.items()} < {
        *config["docker"]["run_options"]
    }


def test_the_scripts_pass_shellcheck_and_slurm_is_quiet():
    if not shutil.which("shellcheck"):
        pytest.skip("needs shellcheck")

    subprocess.run(["shellcheck", CLUSTERS / "slurm.sh", ROOT / ".ci/run"], check=True)

    lines = (CLUSTERS / "slurm.sh").read_text().splitlines()
    assert {f"export {key}={value}" for key, value in SAFE.items()} < set(lines)
