"""A small finished archive, with zones and a door, for the commands that work from results."""

import pyarrow.parquet as pq

import scrubtrack
from tests.graph.recordings import keypoint_room

STUDY = """
[zones]
table = [[-1.7, -1.1], [1.7, -1.1], [1.7, 1.1], [-1.7, 1.1]]

[doors.corridor]
posts = [[-4.0, -2.4], [-4.0, -1.2]]

[points]
chest = [0.3, 0.0, 1.0]
"""
CASE = "lab1/case-0412"


def finish(root, names=(CASE,), **room):
    """Run rooms of two staff and a patient into `root`/OUT. It takes the `work` fixture."""
    for name in names:
        keypoint_room(root / "archive" / name, **{"cameras": 5, "turnover": False} | room)
    (root / "archive" / "scrubtrack.toml").write_text(STUDY)
    assert scrubtrack.run(root / "archive", root / "OUT").ok
    return root / "OUT"


def give_role(folder, person, role):
    """Write the correction that a user would, from the poses in `folder`."""
    poses = pq.read_table(folder / "poses3d.parquet").to_pandas()
    row = poses[poses.person == person].iloc[5]
    (folder / "corrections.toml").write_text(
        f"[[role]]\ntime_s = {row.time_s}\nat = [{row.stomach_x}, {row.stomach_y}]\n"
        f"role = '{role}'",
        encoding="utf-8",
    )
