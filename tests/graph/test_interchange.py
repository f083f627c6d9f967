import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import scrubtrack
from scrubtrack_operators.analysis.export.spreadsheet import write_csv
from scrubtrack_operators.analysis.export.trc import write_trc
from scrubtrack_operators.analysis.tracks import BODY, Tracks
from tests.analysis.scenes import Scene
from tests.graph.command import call
from tests.graph.studies import CASE, finish, give_role


def read_trc(text):
    lines = [line.split("\t") for line in text.splitlines()]
    header = dict(zip(lines[1], lines[2], strict=True))
    values = np.array(lines[6:], float)
    return header, lines[3][2::3], values[:, 1], values[:, 2:].reshape(len(values), -1, 3)


def test_csv_files_hold_the_tables(tmp_path, work):
    out = finish(tmp_path)
    give_role(out / CASE, 1, 'médecin, "senior"')
    assert call("export", out, "--csv") == 0
    for name in ("people", "poses3d", "timeline"):
        copy = pd.read_csv(out / CASE / "export" / f"{name}.csv")
        table = scrubtrack.read_table(out, name).to_pandas()
        pd.testing.assert_frame_equal(
            copy.dropna(axis=1, how="all"),
            table.dropna(axis=1, how="all"),
            check_dtype=False,
            atol=1e-4,
        )


def test_text_never_becomes_a_formula_and_numbers_stay_numbers():
    names = ["=1+1", "+cmd", "-2", "@SUM(A1)", " =A1", "a=b", None]
    table, file = pa.table({"=joint": names, "x": [-0.5] * 7}), io.BytesIO()
    write_csv(file, table.schema, table.to_batches())
    assert file.getvalue().decode("utf-8-sig").splitlines() == [
        '"\'=joint","x"',
        *(f'"\'{name}",-0.5' for name in names[:5]),
        '"a=b",-0.5',
        ",-0.5",
    ]


def test_trc_has_y_up_and_is_right_handed(tmp_path, work):
    out = finish(tmp_path)
    assert call("export", out, "--trc", "--filled") == 0
    poses = scrubtrack.read_table(out, "poses3d").to_pandas().query("person == 1")
    header, markers, time_s, xyz = read_trc((out / CASE / "export/person-1.trc").read_text())
    assert (header["DataRate"], header["Units"], header["NumMarkers"]) == ("25", "m", "20")
    np.testing.assert_allclose(time_s, poses.time_s)
    expected = np.column_stack([poses.head_x, poses.head_z, -poses.head_y])
    np.testing.assert_allclose(xyz[:, markers.index("head")], expected, atol=0.1)


@pytest.mark.parametrize(("filled", "known"), [(False, [1, 0, 0, 1]), (True, [1, 1, 0, 1])])
def test_trc_keeps_every_frame_and_leaves_out_what_was_not_measured(filled, known):
    scene = Scene(6, fps=1).add(0, (1, 0, 0), (3, 0, 0), filled=(2, 3)).add(0, (4, 0, 0), (5, 0, 0))
    joints, file = ["=a\tb", "=a b", *BODY.joints[2:]], io.BytesIO()
    write_trc(file, "a.trc", Tracks.concatenate(scene.parts), scene.watched, joints, filled=filled)
    header, markers, time_s, xyz = read_trc(file.getvalue().decode())
    assert (header["NumFrames"], time_s.tolist()) == ("4", [1, 2, 3, 4])
    assert np.isfinite(xyz[:, 0, 0]).tolist() == known
    assert markers[:3] == ["_a_b", "_a_b_", "stomach"]


def test_somebody_who_is_dropped_loses_their_trc_file(tmp_path, work):
    folder = finish(tmp_path) / CASE
    scrubtrack.export_trc(folder)
    give_role(folder, 1, "nobody")
    person_at = (folder / "corrections.toml").read_text().splitlines()[1:3]
    (folder / "corrections.toml").write_text("\n".join(["[[drop]]", *person_at]))
    scrubtrack.export_trc(folder)
    assert sorted(file.stem for file in (folder / "export").iterdir()) == ["person-0", "person-2"]


@pytest.mark.parametrize(
    "options", [[], ["--csv", "--trc"], ["--trc", "--table", "people"], ["--csv", "--table", "x"]]
)
def test_a_call_must_name_one_format_and_known_tables(tmp_path, options, capsys):
    assert call("export", tmp_path, *options) == 2
    assert "--out of a run" not in capsys.readouterr().err
