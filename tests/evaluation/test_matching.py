import numpy as np

from scrubtrack_operators.evaluation.labels import Matches
from scrubtrack_operators.evaluation.matching import score_matching


def one_frame(*people):
    return Matches(np.zeros(len(people), int), np.arange(len(people)), np.array(people))


def test_the_example_of_the_thesis_has_two_of_five_right():
    assert score_matching(one_frame([1, 0, 4, 2, 5]), one_frame([1, 2, 0, 1, 5])).accuracy == 2 / 5


def test_a_pose_made_of_two_people_counts_for_one_of_them():
    truth = one_frame([0, 0, -1, -1], [-1, -1, 0, 0])

    assert score_matching(truth, one_frame([0, 0, 0, 0])).accuracy == 1 / 2


def test_someone_whom_one_camera_saw_lowers_only_the_plain_accuracy():
    scores = score_matching(one_frame([0, 1, 0], [1, -1, -1]), one_frame([0, 1, 0]))

    assert (scores.detections, scores.accuracy, scores.accuracy_multiview) == (4, 3 / 4, 1)
