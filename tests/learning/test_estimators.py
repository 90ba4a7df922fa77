"""One suite over every estimator."""

import importlib
import inspect
import pkgutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import cross_val_score

from hospflow_core import learning
from hospflow_core.errors import StaleModelError
from hospflow_core.learning import storage
from hospflow_core.learning.baseline import GroupAverage
from hospflow_core.learning.challengers.catboost import CatBoost
from hospflow_core.learning.challengers.classical import Imputed
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import Blend, Preprocessed, Subset, TunedBlend, Wrapper
from hospflow_core.learning.estimator import Estimator, expit
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.preprocessing import target_encoding
from hospflow_core.learning.selection import ModelSelection
from hospflow_core.learning.trees import BoostedTrees

pytestmark = pytest.mark.slow

# Parameters, for those that need some or are slow without.
PARAMETERS = {
    GroupAverage: lambda: ("By unit", "unit"),
    Blend: lambda: ("Both", [BoostedTrees(), Linear(knots=3)]),
    TunedBlend: lambda: ("Both", [BoostedTrees(), Linear(knots=3)]),
    ModelSelection: lambda: (GroupAverage("By unit", "unit"), BoostedTrees()),
    Network: lambda: ([16, 8],),
    Wrapper: lambda: ("As it is", Linear()),
    Imputed: lambda: ("Imputed", Linear()),
    Preprocessed: lambda: ("Encoded", Linear("regression"), target_encoding()),
    Subset: lambda: ("No age", Linear(), "unit|drain"),
    CatBoost: lambda: (40,),
}


def build(kind, **options):
    return kind(*PARAMETERS.get(kind, tuple)(), **options)


def every_estimator():
    """Each one in `learning`, for each objective that it takes."""
    for module in pkgutil.walk_packages(learning.__path__, f"{learning.__name__}."):
        for name, kind in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
            if (
                kind.__module__ == module.name
                and issubclass(kind, Estimator)
                and not inspect.isabstract(kind)
            ):
                yield name, partial(build, kind)
                if "objective" in inspect.signature(kind).parameters:
                    yield f"{name} regression", partial(build, kind, objective="regression")


ESTIMATORS = dict(every_estimator())


def made_up(objective="classification", size=3000, seed=0):
    random = np.random.default_rng(seed)
    features = pd.DataFrame(
        {
            "unit": random.choice(["north", "south", "east"], size),
            "age": np.where(random.random(size) < 0.1, np.nan, random.normal(60, 15, size)),
            "drain": random.integers(0, 2, size),
            "extra_sodium": random.normal(140, 3, size).round().astype(str),
            "constant": 1,
        }
    )
    signal = (
        2.5 * (features["unit"] == "north") - features["drain"] + (features["age"].fillna(60) - 60) / 30 - 1
    )
    outcome = (
        signal + random.normal(size=size)
        if objective == "regression"
        else random.random(size) < expit(signal)
    )
    return Dataset(pd.DataFrame({"group": np.arange(size)}), features, outcome.to_numpy())


@pytest.fixture(scope="module", params=ESTIMATORS)
def fitted(request):
    estimator = clone(ESTIMATORS[request.param]())
    return estimator.learn(made_up(estimator.objective), made_up(estimator.objective, 500, seed=1))


@pytest.fixture(scope="module")
def unseen(fitted):
    return made_up(fitted.objective, 400, seed=2)


def test_learns_the_signal(fitted, unseen):
    measure, least = (roc_auc_score, 0.7) if fitted.is_classifier else (r2_score, 0.4)
    assert measure(unseen.outcome, fitted.predict_mean(unseen.features)) > least


def test_a_row_scores_the_same_alone_and_in_any_order(fitted, unseen):
    score, scores = fitted.decision_function, fitted.decision_function(unseen.features)
    np.testing.assert_allclose(score(unseen.features[::-1])[::-1], scores, atol=1e-6)
    np.testing.assert_allclose(score(unseen.features.iloc[[7]]), scores[[7]], atol=1e-6)


def test_no_rows_give_no_scores(fitted, unseen):
    assert fitted.predict(unseen.features[:0]).shape == (0,)
    assert fitted.explain(unseen.features[:0]).empty


def test_new_and_missing_values_get_an_answer(fitted, unseen):
    odd = unseen.features[:2].assign(unit=["new wing", None], extra_sodium="haemolysed", age=np.nan)
    assert np.isfinite(fitted.predict_mean(odd)).all()


def test_a_renamed_feature_is_refused(fitted, unseen):
    with pytest.raises(StaleModelError, match="unit"):
        fitted.predict(unseen.features.rename(columns={"unit": "ward"}))


def test_attributions_add_up_to_the_score(fitted, unseen):
    some = unseen.features[:50]
    attributions = fitted.explain(some)
    np.testing.assert_allclose(attributions.sum(axis=1), fitted.decision_function(some), atol=1e-5)
    assert attributions.drop(columns="(base)").abs().mean().idxmax() == "unit"
    assert np.ptp(attributions["(base)"]) < 1e-4


def test_survives_saving(fitted, unseen, tmp_path):
    storage.save(fitted, tmp_path)
    loaded = storage.load(tmp_path)
    np.testing.assert_array_equal(loaded.predict_mean(unseen.features), fitted.predict_mean(unseen.features))


def test_features_that_never_vary_give_the_mean(fitted):
    if isinstance(fitted, CatBoost):
        pytest.skip("CatBoost refuses them, and is then not entered")
    rows = made_up(fitted.objective, 600)
    alike = rows.features.assign(unit="north", age=60, drain=1, extra_sodium="140")
    estimator = fitted.tuned().fit(alike, rows.outcome)
    assert estimator.predict_mean(alike[:1]) == pytest.approx(rows.outcome.mean(), abs=0.05)
    assert estimator.explain(alike[:1]).sum(axis=1)[0] == pytest.approx(
        estimator.decision_function(alike[:1])[0]
    )


@pytest.mark.parametrize(
    ("objective", "scoring", "least"), [("classification", "roc_auc", 0.7), ("regression", "r2", 0.5)]
)
def test_scikit_learn_can_cross_validate_them(objective, scoring, least):
    rows, blend = made_up(objective), Blend("Both", [BoostedTrees(objective), Linear(objective)])
    assert cross_val_score(blend, rows.features, rows.outcome, scoring=scoring, cv=3).min() > least


@pytest.mark.parametrize("constrained", [BoostedTrees, partial(Network, [16, 8])])
def test_a_monotone_constraint_holds_even_against_the_data(constrained):
    rows = made_up()
    estimator = constrained(monotone_constraints={"drain": 1}).learn(rows)
    with_drain, without = (estimator.decision_function(rows.features.assign(drain=value)) for value in (1, 0))
    assert (with_drain >= without - 1e-9).all()


def test_loading_builds_nothing_from_outside_the_package(tmp_path):
    (tmp_path / "model.json").write_text('{"@class": ["hospflow_core.learning.storage", "Path"]}')
    with pytest.raises(TypeError):
        storage.load(tmp_path)
