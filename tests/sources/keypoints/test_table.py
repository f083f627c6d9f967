"""The same people, in the types and marks that other tools give them."""

import io
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.sources.keypoints.table import KeypointTable, align_keypoints

CLEAN = {
    "camera": ["1", "2", "1", "2"],
    "frame": [0, 0, 5, 5],
    "time_s": [0, 0, 0.25, 0.25],
    "nose_x": [10.0, 20, None, 40],
    "nose_y": [11.0, 21, None, 41],
    "nose_score": [1.0, 1, None, 1],
    "neck_x": [None] * 4,
    "neck_y": [None] * 4,
    "neck_score": [None] * 4,
}


def changed(**columns):
    return pa.table(CLEAN | columns)


def nose_marked(x, y, score):
    return changed(nose_x=[10, 20, x, 40], nose_y=[11, 21, y, 41], nose_score=[1, 1, score, 1])


def read(table, **how):
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=3)
    [views] = align_keypoints(KeypointTable(file, "k.parquet"), None, ("1", "2"), **how)
    return views


SAME = {
    "clean": changed(),
    "any order": changed().take([3, 0, 2, 1]),
    "pandas": pa.table(changed().to_pandas().astype({"camera": "category"}).iloc[[2, 0, 3, 1]]),
    "polars": changed(
        camera=pa.array(CLEAN["camera"], pa.large_string()),
        frame=pa.array(CLEAN["frame"], pa.uint32()),
    ),
    "string views": changed(camera=pa.array(CLEAN["camera"], pa.string_view())),
    "R": changed(
        camera=[1.0, 2, 1, 2],
        frame=[0.0, 0, 5, 5],
        track=[np.nan, None, None, None],
        neck_x=pa.nulls(4, pa.bool_()),
    ),
    "narrow numbers": changed(
        time_s=pa.array(CLEAN["time_s"], pa.float32()),
        nose_x=pa.array(CLEAN["nose_x"], pa.float32()).cast(pa.float16()),
        nose_y=pa.array([11, 21, None, 41], pa.int16()),
        nose_score=[Decimal("1.00")] * 4,
    ),
    "times as durations": changed(time_s=pa.array([0, 0, 250, 250], pa.duration("ms"))),
    "NaN": nose_marked(np.nan, np.nan, np.nan),
    "zeros": nose_marked(0, 0, 0),
    "minus ones": nose_marked(-1, -1, 0.01),
    "no scores": changed(nose_score=[None] * 4),
    "other columns": changed(centre_x=[1, 2, 3, 4], centre_y=[1, 2, 3, 4], remark=["a"] * 4),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_same_people(form):
    views = read(SAME[form])

    found = views.detections
    assert (views.frame.tolist(), views.time_s.tolist()) == ([0, 5], [0, 0.25])
    assert (found.frame.tolist(), found.camera.tolist()) == ([0, 0, 5, 5], [0, 1, 0, 1])
    np.testing.assert_equal(found.xy[:, 0], [[10, 11], [20, 21], [np.nan] * 2, [40, 41]])
    assert found.confidence.tolist() == [[1, 0], [1, 0], [0, 0], [1, 0]]


def test_an_offset_moves_a_cameras_rows_to_other_frames():
    views = read(changed(), offsets_s={"2": 0.25})

    assert views.time_s.tolist() == [0, 0.25, 0.5]
    assert views.has_picture.tolist() == [[1, 0], [1, 1], [0, 1]]
    assert views.detections.xy[views.frame_index == 2, 0].tolist() == [[40, 41]]


WRONG = {
    "one column named `time_s`": changed().drop_columns("time_s"),
    "one column named `nose_score`": changed().drop_columns("nose_score"),
    "`frame` is not int64": changed(frame=[0, 0, 0.5, 0.5]),
    "`frame` has negative": changed(frame=[-1, -1, 5, 5]),
    "`time_s` needs a value": changed(time_s=[0, 0, np.nan, 1]),
    "two different times": changed(frame=[0] * 4),
    "does not advance at frame 5": changed(time_s=[1, 1, 0, 0]),
    "fractions of the picture": changed(nose_x=[0.1, 0.2, 0.3, 0.4], nose_y=[0.5] * 4),
    "percentages": changed(nose_score=[90, 80, 70, 60]),
    "201 people at frame 0": changed().take([0] * 201 + [1]),
}


@pytest.mark.parametrize("cause", WRONG)
def test_a_table_that_makes_no_sense_is_refused(cause):
    with pytest.raises(UserError, match=cause):
        read(WRONG[cause])
