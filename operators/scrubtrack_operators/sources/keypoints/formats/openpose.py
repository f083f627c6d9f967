"""OpenPose's JSON, which Pose2Sim and others write too: a file for each picture."""

from scrubtrack_operators.sources.file import File
from scrubtrack_operators.sources.keypoints.formats.people import People, read_json
from scrubtrack_operators.sources.keypoints.layouts import with_points


def recognises(head: bytes) -> bool:
    return b'"people"' in head


def read(file: File) -> People:
    listed = (person["pose_keypoints_2d"] for person in read_json(file)["people"])
    people = People.of([(0, None, points) for points in listed if points])
    if len(people):
        with_points(people.points.shape[1], file)
    return people
