"""Our COCO labels through Datumaro, which is CVAT's importer.

It brings a second OpenCV, so it has a venv of its own, whose Python `DATUMARO_PYTHON` names.
"""

import json
import os
import subprocess

import numpy as np
import pytest

import scrubtrack
from scrubtrack_operators.training.coco_reader import read_labels

IMPORT_AND_EXPORT = """
import sys, datumaro
dataset = datumaro.Dataset.import_from(sys.argv[1], "coco_person_keypoints")
dataset.export(sys.argv[2], "coco_person_keypoints", save_media=True)
"""


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labels")
    scrubtrack.simulate(
        folder, form="coco", rooms=1, cameras=2, staff=2, duration_s=4, width_px=320
    )
    return folder


def test_every_annotation_has_the_segmentation_that_cvat_demands(labels):
    annotations = json.loads(next(labels.rglob("*.json")).read_text())["annotations"]
    assert annotations
    assert all(each["segmentation"] == [] for each in annotations)


@pytest.mark.skipif("DATUMARO_PYTHON" not in os.environ, reason="needs DATUMARO_PYTHON")
def test_labels_come_back_from_datumaro_as_they_went(labels, tmp_path):
    command = [os.environ["DATUMARO_PYTHON"], "-I", "-c", IMPORT_AND_EXPORT, labels, tmp_path]
    subprocess.run(command, check=True)

    ours, theirs = (read_labels([folder], joints=True) for folder in (labels, tmp_path))
    assert theirs.skeleton == ours.skeleton
    in_order = (sorted(each.pictures, key=lambda own: own.file.name) for each in (ours, theirs))
    for went, came in zip(*in_order, strict=True):
        np.testing.assert_allclose(came.people.xy, went.people.xy, atol=0.01)
        np.testing.assert_allclose(came.people.box, went.people.box, atol=0.01)
