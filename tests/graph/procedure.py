"""A study of the simulated procedure in ../shared, with roles by rule, against its truth."""

import json
from unittest.mock import patch

import numpy as np
import pandas as pd
import tomli_w

import scrubtrack
from tests.shared import shared

STATIONS = {
    "operator": (-0.1, -0.68),
    "assist": (0.6, -0.68),
    "trolley": (1.4, -1.8),
    "console": (-2.4, 1.8),
}
ROLES = {
    "cardiologist": ["operator"],
    "scrub nurse": ["assist", "trolley"],
    "radiographer": ["console"],
}
FPS = 5


def role_errors(folder):
    """By role, the shares by which its time present and its distance walked are off."""
    square = 0.35 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    zones = {name: (at + square).tolist() for name, at in STATIONS.items()}
    scrubtrack.run(shared("data/procedure"), folder / "out", executor="local")
    (folder / "out/scrubtrack.toml").write_text(tomli_w.dumps({"zones": zones, "roles": ROLES}))
    with patch("scrubtrack.api.study.study_figures", return_value=[]):
        measures = scrubtrack.study(folder / "out", folder / "study").measures.to_pandas()
    found = measures[measures.phase == "all"].set_index("role")

    truth = pd.read_parquet(shared("data/truth/procedure.parquet"))
    roles = json.loads(shared("data/truth/procedure.json").read_text())["roles"]
    errors = {}
    for role in ROLES:
        own = truth[truth.person == roles.index(role)].sort_values("frame")
        hips = own.left_hip_x + own.right_hip_x + 1j * (own.left_hip_y + own.right_hip_y)
        walked_m = abs(np.diff(hips / 2))[np.diff(own.frame) == 1].sum()
        errors[role] = {
            "present": round(found.present_s[role] / (len(own) / FPS) - 1, 4),
            "walked": round(found.walked_m[role] / walked_m - 1, 4),
        }
    return errors
