import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from scrubtrack_operators.model.errors import UserError
from scrubtrack_operators.model.skeleton import Skeleton
from scrubtrack_operators.training.coco_reader import read_labels
from scrubtrack_operators.training.labels import LabelledPeople, LabelledPicture, LabelSet
from scrubtrack_operators.training.precision import average_precision
from tests.simulation.test_rendering import PINHOLE


@pytest.fixture
def document():
    """As CVAT exports it."""
    person = {"id": 7, "image_id": 1, "category_id": 2, "bbox": [10, 5, 20, 30], "iscrowd": 0}
    return {
        "info": {"contributor": ""},
        "categories": [
            {"id": 1, "name": "table"},
            {"id": 2, "name": "Person", "keypoints": ["Head", "Left Wrist", "right-wrist"]},
        ],
        "images": [
            {"id": 1, "file_name": "lab1/a/1.png", "width": 64, "height": 48},
            {"id": 2, "file_name": "lab1\\b\\1.png", "width": 64, "height": 48},
        ],
        "annotations": [
            person | {"keypoints": [20, 8, 2, 12, 20, 1, 0, 0, 0], "attributes": {}},
            {"id": 8, "image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]},
        ],
    }


@pytest.fixture
def read(tmp_path, document):
    def read(labels="annotations/person_keypoints_default.json", images="images/default", **how):
        for case in "ab":
            (folder := tmp_path / images / "lab1" / case).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / "1.png"), np.zeros((48, 64, 3), np.uint8))
        (tmp_path / labels).parent.mkdir(exist_ok=True)
        (tmp_path / labels).write_text(json.dumps(document), **how)
        return read_labels([tmp_path], joints=True)

    return read


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"labels": "annotations/person_keypoints_train2017.json", "images": "train2017"},
        {"labels": "result.json", "images": "images", "encoding": "utf-8-sig"},
        {"labels": "labels.json", "images": ".", "encoding": "utf-16"},
    ],
)
def test_people_are_read_from_the_usual_layouts(read, layout):
    labels = read(**layout)
    assert labels.skeleton.joints == ("head", "left_wrist", "right_wrist")
    assert labels.recordings == ["lab1/a", "lab1/b"]
    people, nobody = (picture.people for picture in labels.pictures)
    assert people.box.tolist() == [[10, 5, 30, 35]]
    np.testing.assert_equal(people.xy, [[[20, 8], [12, 20], [np.nan, np.nan]]])
    assert people.visible.tolist() == [[True, False, False]]
    assert len(nobody) == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [10, 5, 0, 30]}, "covers none of the picture"),
        ({"bbox": [70, 5, 20, 30]}, "covers none of the picture"),
        ({"bbox": [0.1, 0.1, 0.3, 0.6]}, "is not in pixels"),
        ({"bbox": [10, 5, 20]}, "bbox"),
        ({"bbox": [10, float("nan"), 20, 30]}, "finite"),
        ({"keypoints": [1, 2, 2]}, "3 numbers, not 3 × 3"),
        ({"keypoints": [20, 8, 0.9] * 3}, "head has the visibility 0.9"),
        (
            {"keypoints": [20, 8, 2, 900, 8, 2, 0, 0, 0]},
            r"left_wrist, at \(900, 8\), is far outside",
        ),
        ({"category_id": 5}, "no category has the id 5"),
    ],
)
def test_a_bad_label_is_named_by_image_and_annotation(read, document, change, cause):
    document["annotations"][0] |= change
    with pytest.raises(UserError, match=rf"image 1 \(lab1/a/1.png\), annotation 7: .*{cause}"):
        read()


def test_a_box_that_only_spans_the_joints_is_widened_to_the_body(read, document):
    document["annotations"][0] |= {"keypoints": [30, 10, 2, 20, 30, 1, 0, 0, 0]}
    document["annotations"][0] |= {"bbox": [20, 10, 10, 20]}
    assert read().pictures[0].people.box[0] == pytest.approx([18.2, 8.2, 31.8, 31.8])


def test_a_download_must_be_unpacked():
    with pytest.raises(UserError, match="Unpack it"):
        read_labels([Path("job_7.zip")], joints=True)


def test_all_faults_are_told_at_once(read, document):
    document["annotations"][1]["image_id"] = 9
    document["images"][0]["width"] = 640
    document["images"] += [{"id": 2, "file_name": "twin.png"}, {"id": 3, "file_name": "gone.png"}]
    with pytest.raises(UserError, match="4 bad label") as refusal:
        read()
    for fault in ("image 9, annotation 8", "64×48, not 640×48", "same id", "gone.png is missing"):
        assert fault in str(refusal.value)


@pytest.mark.parametrize("names", [["a", "b", "A"], ["a", "b", "{{$HOME:x}}"], ["a", "b", "c,d"]])
def test_joints_need_plain_names_of_their_own(read, document, names):
    document["categories"][1]["keypoints"] = names
    with pytest.raises(UserError, match="a name of its own"):
        read()


@pytest.mark.parametrize("text", ["", "[]", '{"images": []}', "[" * 100_000])
def test_a_file_that_is_not_coco_is_refused(tmp_path, text):
    (tmp_path / "labels.json").write_text(text)
    with pytest.raises(UserError, match=r"labels\.json is not a file of COCO labels"):
        read_labels([tmp_path], joints=False)


def someone(box=(0, 0, 100, 100), xy=(50, 50)):
    return LabelledPeople(
        np.array([box], float), np.array([[xy]], float), np.array([[True]]), np.array([False])
    )


def label_set(*recordings):
    pictures = (LabelledPicture(Path(name), (200, 200), name, someone()) for name in recordings)
    return LabelSet(Skeleton(("left_hip",)), tuple(pictures))


def test_no_recording_is_both_trained_and_validated_on():
    taught, held_out = label_set(*"abcdefghij" * 3).split(0.2)
    assert (len(taught.pictures), len(held_out.pictures)) == (24, 6)
    assert not set(taught.recordings) & set(held_out.recordings)
    with pytest.raises(UserError, match="All the pictures are of one recording"):
        label_set(*"aaaa").split(0.2)


def test_a_box_that_overlaps_by_0_72_passes_five_of_ten_thresholds():
    found = [(someone(box=(0, 0, 72, 100)), [0.9])]
    precision = average_precision(label_set("a"), found, "bbox")
    assert (precision.ap, precision.ap50, precision.ap75) == pytest.approx((0.5, 1, 0))


def test_a_joint_with_an_oks_of_0_82_passes_seven_of_ten_thresholds():
    off_px = np.sqrt(-np.log(0.82) * 2 * 0.53 * 100 * 100) * 2 * 0.107
    found = [(someone(xy=(50 + off_px, 50)), [0.9])]
    precision = average_precision(label_set("a"), found, "keypoints")
    assert (precision.ap, precision.ap50, precision.ap75) == pytest.approx((0.7, 1, 1))


def test_only_what_is_truly_in_view_is_projected():
    inside, beside, behind, folded = [0.4, 0, 4], [4.4, 0, 4], [0, 0, -4], [12, 0, 4]
    camera = replace(PINHOLE, distortions=np.array([-0.1, 0, 0, 0, 0]))
    assert 0 < camera.project(np.array([folded], float))[0, 0] < 160
    xyz = np.array([[inside, beside], [behind, folded]], float)
    people = LabelledPeople.projected(xyz, np.ones((2, 2), bool), camera)
    np.testing.assert_allclose(people.xy, [[[89.99, 60], [np.nan, np.nan]]])
    assert people.box[0] == pytest.approx([87, 57, 161, 63], abs=0.05)
