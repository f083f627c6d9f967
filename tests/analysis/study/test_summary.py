import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import bootstrap

from scrubtrack_operators.analysis.study.summary import summarise


def summary(values):
    keys = {"group": "g", "role": "r", "phase": "all", "phase_inferred": False}
    table = pa.table({key: [value] * len(values) for key, value in keys.items()} | {"m": values})
    [row] = summarise(table, ["m"]).to_pylist()
    return row


@pytest.mark.parametrize("cases", [40, 101])
def test_it_agrees_with_numpy_and_scipy(cases):
    values = np.random.default_rng(cases).lognormal(size=cases)
    row = summary(values)
    assert [row["q1"], row["median"], row["q3"]] == pytest.approx(
        np.percentile(values, [25, 50, 75])
    )
    interval = bootstrap([values], np.median, method="percentile", rng=1).confidence_interval
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(interval, rel=0.05)


def test_the_interval_holds_the_true_median_in_about_95_of_100_studies():
    rows = [summary(own) for own in np.random.default_rng(0).lognormal(size=(400, 20))]
    assert 0.91 < np.mean([row["ci_low"] <= 1 <= row["ci_high"] for row in rows]) < 0.98


def test_cases_without_a_value_do_not_count_and_five_give_no_interval():
    row = summary([1.0, None, 2, 3, 4, 100, None])
    assert (row["cases"], row["median"], row["ci_low"], row["ci_high"]) == (5, 3, None, None)
