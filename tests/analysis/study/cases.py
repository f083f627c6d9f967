"""A case of ten seconds whose sums can be worked out on paper."""

import numpy as np
import pandas as pd
import pyarrow as pa

from scrubtrack_operators.analysis.settings import StudySettings
from scrubtrack_operators.analysis.study.case import CaseTables
from scrubtrack_operators.analysis.study.measures import measure_case

SETTINGS = {
    "zones": {"table": [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0]]},
    "doors": {"main": {"posts": [[-3.0, 0.0], [-3.0, 1.0]]}},
    "points": {"tube": [0.0, 0.0, 1.0]},
    "roles": {"surgeon": ["table"], "perfusionist": ["table"]},
}
POSTURES = ("standing_s", "walking_s", "low_s", "lying_s", "unknown_posture_s")


def case(phases=(("open", 0, 4), ("close", 4, 10)), stills=False, **settings):
    """Seconds 8 and 9 have no video. The surgeon stands 0.5 m from the tube throughout.

    A nurse enters in second 2 and walks a metre a second, 2 m from the tube.
    """
    rows = [(0, "surgeon", t, 0.0, "standing", True, 0.5, 0) for t in range(8)]
    rows += [(1, None, t, 1.0, "walking", False, 2.0, int(t == 2)) for t in range(2, 8)]
    names = "person role time_s walked_m posture zone_table distance_tube_m crossings_in"
    positions = pd.DataFrame(rows, columns=names.split()).sort_values("time_s")
    positions = positions.assign(staff=True, present_s=1.0, measured=True, crossings_out=0)
    positions = positions.assign(crossings_inferred=0, passages=positions.crossings_in)
    positions = positions.assign(x_m=positions.distance_tube_m + 0.05, y_m=0.05)
    watched_s = np.array([1.0] * 8 + [0.0] * 2)
    walked_m = np.where(watched_s * (not stills), 0, np.nan)
    if stills:
        positions["walked_m"] = np.nan
    tables = (
        positions,
        pd.DataFrame({"time_s": np.arange(10.0), "watched_s": watched_s, "walked_m": walked_m}),
        pd.DataFrame(phases, columns=["phase", "start_s", "end_s"]).assign(inferred=False),
        pd.DataFrame({"person": [0, 1]} | dict.fromkeys(POSTURES, 0.0)),
    )
    return CaseTables(*map(pa.Table.from_pandas, tables), StudySettings(**SETTINGS | settings))


def measured(tables, beam=None):
    return (
        measure_case(tables, 1.0, beam, str).to_pandas().set_index(["role", "phase"]).sort_index()
    )
