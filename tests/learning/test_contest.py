import numpy as np
import pandas as pd
import pytest

from hospflow_core.errors import NoHistoryError
from hospflow_core.learning.calibration import Calibration
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.encoding import Encoder
from hospflow_core.learning.estimator import GroupAverage, expit
from hospflow_core.learning.examples import Examples, stable_hash
from hospflow_core.learning.linear import Linear


def visits(size=4000, later_shift=0.0):
    random = np.random.default_rng(0)
    dated = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(size) * 400 // max(size, 1), "D")
    cases = pd.DataFrame({"id": np.arange(size), "dated": dated, "matured_at": dated + pd.Timedelta(days=30)})
    inputs = pd.DataFrame({name: random.integers(0, 2, size) for name in ("strong", "weak", "noise")})
    log_odds = 2 * inputs["strong"] + inputs["weak"] - 2 + later_shift * (np.arange(size) > 0.8 * size)
    return Examples(cases, inputs, random.random(size) < expit(log_odds.to_numpy()))


def by(*names):
    return GroupAverage(" ".join(names), list(names))


def test_earlier_cases_have_matured_before_the_later_ones_begin():
    earlier, later = visits().split()
    assert earlier.cases["matured_at"].max() <= later.cases["dated"].min()
    assert (len(earlier), len(later)) == (2900, 810)


def test_a_default_that_loses_to_its_baseline_is_not_served():
    assert Contest(by("strong"), by("noise")).fit(visits()).method == "strong (baseline)"
    assert Contest(by("noise"), by("strong")).fit(visits()).method == "strong"


def test_a_challenger_must_win_by_more_than_noise():
    assert Contest(by("noise"), by("strong"), [by("strong", "weak")]).fit(visits()).method == "strong weak"
    assert (
        Contest(by("noise"), by("strong", "weak"), [Linear(penalty=0.1)]).fit(visits()).method
        == "strong weak"
    )


def test_too_little_history_serves_the_baseline_and_says_so():
    contest = Contest(by("noise"), by("strong")).fit(visits(150))
    assert contest.provisional
    assert contest.method == "noise (baseline: too little history)"
    with pytest.raises(NoHistoryError):
        Contest(by("noise"), by("strong")).fit(visits(0))


def test_the_level_follows_the_later_months():
    examples = visits(20_000, later_shift=1.0)
    _, later = examples.split()
    served = Contest(by("noise"), Linear()).fit(examples).predict(later.inputs).mean()
    assert served == pytest.approx(later.outcome.mean(), abs=0.02)
    assert Linear().fit(examples).predict(later.inputs).mean() < later.outcome.mean() - 0.1


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(1)
    scores = random.normal(0, 2, 50_000)
    fitted = Calibration().fit(scores, random.random(len(scores)) < expit(0.5 * scores - 1))
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.5, -1), abs=0.03)


def test_a_keys_lot_does_not_depend_on_the_other_keys():
    keys = pd.Series([f"stay {number}" for number in range(2000)])
    assert stable_hash(keys[::-1])[::-1][:10].tolist() == stable_hash(keys[:10]).tolist()
    assert abs(np.corrcoef(stable_hash(keys), stable_hash(keys, "other"))[0, 1]) < 0.07


def test_types_are_learned_from_the_training_rows():
    training = pd.DataFrame({"extra_sodium": ["140", "135"] * 10, "drg": ["140", "135"] * 10})
    encoder = Encoder().fit(training)
    assert encoder.categories == {"drg": ["135", "140"]}
    later = pd.DataFrame({"extra_sodium": ["150", "clotted"], "drg": ["140", "999"]})
    np.testing.assert_array_equal(encoder.transform(later), [[150, 1], [np.nan, np.nan]])


def test_a_sample_of_a_sample_has_the_size_asked_for():
    cases = pd.DataFrame({"stay_id": np.arange(50_000).astype(str)})
    earlier, _ = Examples(cases, cases, np.zeros(len(cases))).at_most(5000).split()
    assert len(earlier.at_most(1000)) == pytest.approx(1000, rel=0.1)
