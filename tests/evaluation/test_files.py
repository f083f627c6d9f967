import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scrubtrack_operators.evaluation.files import LabelFile, TruthKind
from scrubtrack_operators.model.errors import UserError

NOSE = {"frame": [1, 0], "person": [3, 4], "nose_x": [1, 2], "nose_y": [0, 0], "nose_z": [1, 1]}


def parquet(columns):
    data = io.BytesIO()
    pq.write_table(pa.table({k: v for k, v in columns.items() if v is not None}), data)
    return LabelFile(data, "truth.parquet")


@pytest.mark.parametrize(
    "types",
    [
        {"frame": [1.0, 0.0], "person": [3.0, 4.0]},
        {"person": pa.array(["3", "4"]).dictionary_encode()},
        {"person": pa.array(["3", "4"], pa.large_string()), "frame": pa.array([1, 0], pa.uint32())},
        {"person": pa.array(["3", "4"], pa.string_view())},
        {"__index_level_0__": [9, 5], "role": ["nurse", None]},
    ],
    ids=["R doubles", "factor", "Polars", "string view", "pandas index"],
)
def test_the_types_that_other_tools_write_are_read_alike(types):
    poses = parquet(NOSE | types).poses()

    assert poses.frame.tolist() == [0, 1]
    assert [poses.name(person) for person in poses.person] == ["4", "3"]
    assert poses.points.tolist() == [[[2, 0, 1]], [[1, 0, 1]]]


def test_a_joint_with_any_coordinate_missing_is_missing():
    ear = {"ear_x": pa.nulls(2), "ear_y": pa.nulls(2, pa.bool_()), "ear_z": [1.0, 1.0]}
    poses = parquet(NOSE | ear | {"nose_z": [1.0, np.inf]}).poses()

    np.testing.assert_equal(poses.points, [[[1, 0, 1], [np.nan] * 3]])


def test_csv_as_r_writes_it_keeps_camera_names():
    text = b'"","camera","frame","a_x","a_y","b_x","b_y"\n"1","02",5,1.5,2,NA,NA\n'
    file = LabelFile(io.BytesIO(text), "labels.csv")
    labels = file.labels(["01", "02"])

    assert (file.kind, file.has_people, labels.camera.tolist()) == (TruthKind.LABELS, False, [1])
    np.testing.assert_equal(labels.points, [[[1.5, 2], [np.nan, np.nan]]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"person": None}, "one column named `person`"),
        ({"nose_y": None}, "one column named `nose_y`"),
        ({"frame": [0.5, 1]}, "`frame` is not int64"),
        ({"frame": [0, None]}, "`frame` needs a value in every row"),
        ({"person": [1, np.nan]}, "`person` is not int64"),
        ({"nose_x": ["left", "right"]}, "`nose_x` is not double"),
        ({"nose_x": [[1], [2]]}, "`nose_x` is not double"),
        ({"recording": ["a", "b"]}, "several recordings"),
        ({"toe_x": [0, 0], "toe_y": [0, 0], "toe_z": [1600, 1600]}, "to metres"),
    ],
)
def test_a_wrong_table_is_refused_by_name(change, message):
    with pytest.raises(UserError, match=rf"truth\.parquet.*{message}"):
        parquet(NOSE | change).poses()


def test_wrong_matches_are_refused():
    matches = {"frame": [0, 0], "person": [0, 0], "camera": ["a", "a"], "detection": [0, 1]}

    with pytest.raises(UserError, match="two detections in one view"):
        parquet(matches).matches(["a", "b"])
    with pytest.raises(UserError, match="camera 'a', but the result's cameras are b, c"):
        parquet(matches).matches(["b", "c"])


def test_other_files_are_refused():
    with pytest.raises(UserError, match="not a readable Parquet or CSV"):
        LabelFile(io.BytesIO(b"{}"), "truth.json")
    with pytest.raises(UserError, match="not a table of truth"):
        _ = LabelFile(io.BytesIO(pd.DataFrame({"frame": [0]}).to_parquet()), "t.parquet").kind
