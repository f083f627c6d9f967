"""The environment under which Ray sends nothing off the machine."""

import os
import secrets
from pathlib import Path

from scrubtrack.executors.telemetry import NO_TELEMETRY


def loopback_environment(home: Path) -> dict[str, str]:
    """The variables for a Ray that listens on loopback alone and asks nobody anything.

    Even with statistics off, Ray asks cloud metadata addresses where it runs, unless its HOME has
    a cluster config. So `home`, an empty private folder, gets an empty one, and a token.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    token = home / ".ray" / "auth_token"
    token.parent.mkdir(mode=0o700)
    token.touch(mode=0o600)
    token.write_text(secrets.token_hex(32))
    # What workers would have looked for under the real HOME.
    real_home = {
        "XDG_CACHE_HOME": "~/.cache",
        "AWS_CONFIG_FILE": "~/.aws/config",
        "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials",
        "PYTHONUSERBASE": "~/.local",
    }
    return {
        **{key: os.environ.get(key) or os.path.expanduser(path) for key, path in real_home.items()},  # noqa: PTH111
        **NO_TELEMETRY,
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, it holds on Linux too
    }
