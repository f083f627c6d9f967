import secrets

import pytest

# Ray reads its token once in the life of a process, so all clusters of a test run share one.
_TOKEN = secrets.token_hex(32)


@pytest.fixture(scope="module", autouse=True)
def token():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", _TOKEN)
        yield
