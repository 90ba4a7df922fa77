import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hospflow_core.learning import metrics


@pytest.fixture
def scored():
    random = np.random.default_rng(0)
    chances = random.random(400).round(1)
    return random.random(400) < chances, chances


def test_the_interval_of_a_mean_error_is_the_textbook_one():
    errors = np.random.default_rng(0).exponential(2, 20)
    found = metrics.with_intervals(
        "regression", np.arange(20.0), np.arange(20) + errors, pd.Series(range(20))
    )
    expected = stats.t.interval(0.95, 19, errors.mean(), stats.sem(errors))
    assert found.set_index("measure").loc["Mean error", ["low", "high"]].tolist() == pytest.approx(expected)


def test_the_balanced_threshold_flags_as_many_as_have_the_outcome():
    assert metrics.balanced_threshold(np.array([1, 0, 1, 0, 0]), np.array([0.9, 0.7, 0.6, 0.3, 0.1])) == 0.7


def test_repeating_each_patients_rows_does_not_narrow_an_interval(scored):
    outcome, chances = scored

    def interval(copies):
        repeated = (values.repeat(copies) for values in (outcome, chances, pd.Series(range(400))))
        return metrics.with_intervals("classification", *repeated)[:1]

    once = interval(1)
    pd.testing.assert_frame_equal(interval(5), once)
    error = metrics.auroc_error(outcome, metrics.placements(outcome, chances))
    assert (once["high"] - once["low"]).item() == pytest.approx(2 * 1.96 * error, rel=0.3)


def test_delong_agrees_with_a_published_example():
    """The second worked example of "Comparing AUCs of Machine Learning Models with DeLong's Test"
    (Glass Box Medicine, 2020): AUROCs of 0.964 and 0.738, and p = 0.09453.
    """
    outcome = np.array([0] * 6 + [1] * 7)
    first = np.array([10, 20, 5, 30, 10, 60, 60, 70, 80, 99, 80, 67, 50]) / 100
    second = np.array([30, 60, 20, 10, 10, 90, 23, 70, 90, 40, 77, 30, 89]) / 100
    assert metrics.delong(outcome, first, second) == pytest.approx((0.96429 - 0.73810, 0.09453), abs=1e-5)
