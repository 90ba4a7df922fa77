import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from hospflow_core.errors import NoHistoryError
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.calibration import Calibration
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import expit
from hospflow_core.learning.holdout import select
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.logistic import logistic_with_prior
from hospflow_core.learning.metrics import absolute_errors
from hospflow_core.learning.preprocessing import ColumnTypes
from hospflow_core.learning.sampling import in_sample, stable_hash
from hospflow_core.learning.selection import ModelSelection


def visits(size=4000, later_shift=0.0):
    random = np.random.default_rng(0)
    dated = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(size) * 400 // max(size, 1), "D")
    cases = pd.DataFrame(
        {"group": np.arange(size), "dated": dated, "matured_at": dated + pd.Timedelta(days=30)}
    )
    features = pd.DataFrame(
        {name: random.integers(0, 2, size) for name in ("strong", "weak", "noise", "static")}
    )
    log_odds = 2 * features["strong"] + features["weak"] - 2 + later_shift * (np.arange(size) > 0.8 * size)
    features["both"] = 2 * features["strong"] + features["weak"]
    return Dataset(cases, features, random.random(size) < expit(log_odds.to_numpy()))


def by(name):
    return GroupAverage(name, name)


def chosen(*candidates, size=4000):
    return ModelSelection(*candidates).learn(visits(size)).method


def test_each_period_is_predicted_from_outcomes_known_before_it():
    dataset = visits()
    splits = [(dataset[train], dataset[validation]) for train, validation in dataset.periods(3)]
    assert [(len(train), len(validation)) for train, validation in splits] == [
        (2900, 810),
        (2100, 800),
        (1300, 800),
    ]
    assert all(train.cases["matured_at"].max() <= later.cases["dated"].min() for train, later in splits)
    assert ModelSelection(by("noise"), by("strong")).learn(dataset).holdout_.losses["cases"].tolist() == [
        800,
        800,
        810,
    ]


def test_a_baseline_serves_only_where_it_wins_beyond_noise():
    assert chosen(by("strong"), by("noise")) == "strong (baseline)"
    assert chosen(by("noise"), by("strong")) == "strong"
    # One of these two errs less, by chance.
    assert [chosen(by("noise"), by("static")), chosen(by("static"), by("noise"))] == ["static", "noise"]


def test_a_challenger_must_win_by_more_than_noise():
    assert chosen(by("noise"), by("strong"), [by("both")]) == "both"
    assert chosen(by("noise"), by("both"), [Linear(alpha=0.1)]) == "both"


@pytest.mark.parametrize(("rule_errors", "winner"), [([1.1, 1.1, 0], "Model"), ([1.1, 0.5, 0.5], "Rule")])
def test_one_good_period_is_not_enough(rule_errors, winner):
    rows = pd.DataFrame({"group": range(300), "period": np.repeat([0, 1, 2], 100), "outcome": 0, "Model": 1})
    assert (
        select(rows.assign(Rule=np.repeat(rule_errors, 100)), absolute_errors, ["Rule"], "Model").winner
        == winner
    )


def test_too_little_history_serves_the_baseline_and_says_so():
    assert chosen(by("noise"), by("strong"), size=150) == "noise (baseline: too little history)"
    with pytest.raises(NoHistoryError):
        chosen(by("noise"), by("strong"), size=0)


def test_the_level_follows_the_latest_period():
    dataset = visits(20_000, later_shift=1.0)
    _, later = dataset.split()
    served = ModelSelection(by("noise"), Linear()).learn(dataset).predict_mean(later.features).mean()
    assert served == pytest.approx(later.outcome.mean(), abs=0.02)
    assert Linear().learn(dataset).predict_mean(later.features).mean() < later.outcome.mean() - 0.1


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(1)
    scores = random.normal(0, 2, 50_000)
    fitted = Calibration.fit(scores, random.random(len(scores)) < expit(0.5 * scores - 1))
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -1), abs=0.03)


def test_made_up_cases_act_as_a_normal_prior():
    random = np.random.default_rng(2)
    X, means, spreads = random.normal(size=(200, 2)), np.array([1, -2]), np.array([0.2, 0.5])
    y = random.random(200) < expit(X @ [0.3, -1])

    def loss(coefficients):
        scores = X @ coefficients
        return (np.logaddexp(0, scores) - y * scores).sum() + (
            ((coefficients - means) / spreads) ** 2
        ).sum() / 2

    assert logistic_with_prior(X, y, means, spreads) == pytest.approx(minimize(loss, means).x, abs=0.01)


def test_a_keys_hash_does_not_depend_on_the_other_keys():
    keys = pd.Series([f"stay {number}" for number in range(2000)])
    assert stable_hash(keys[::-1])[::-1][:10].tolist() == stable_hash(keys[:10]).tolist()
    assert abs(np.corrcoef(stable_hash(keys), stable_hash(keys, "other"))[0, 1]) < 0.07


def test_a_sample_keeps_groups_whole_and_passes_over_one_that_cannot_fit():
    keys = pd.Series([*np.arange(500).repeat(4), *[-1] * 3000])
    assert keys[in_sample(keys, 402)].value_counts().tolist() == [4] * 100
    assert set(keys[in_sample(keys, 402)]) == set(keys[::-1][in_sample(keys[::-1], 402)])


def test_types_are_learned_from_the_training_rows():
    types = ColumnTypes().fit(pd.DataFrame({"extra_sodium": ["140", "135"] * 10, "drg": ["140", "135"] * 10}))
    assert types.categories_ == {"drg": ["135", "140"]}
    later = pd.DataFrame({"extra_sodium": ["150", "clotted"], "drg": ["140", "999"]})
    np.testing.assert_array_equal(types.transform(later), [[150, 1], [np.nan, -1]])
