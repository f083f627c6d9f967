import tempfile

from scrubtrack.executors.ray.session_folder import session_folder


def test_a_killed_runs_folder_is_cleared_and_a_running_ones_is_not(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as parent:
        monkeypatch.setenv("RAY_TMPDIR", parent)
        with session_folder() as running:
            (running / "session_1").mkdir()
            killed, foreign = (running.with_name(name) for name in ("st-killed", "st-foreign"))
            for folder in (killed, foreign):
                (folder / "session_1").mkdir(parents=True)
            (killed / "scrubtrack.lock").touch()

            with session_folder() as later:
                assert set(running.parent.iterdir()) == {running, foreign, later}

        assert list(foreign.parent.iterdir()) == [foreign]
