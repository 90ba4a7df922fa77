"""One suite over every estimator."""

import importlib
import inspect
import pkgutil
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score, roc_auc_score

from hospflow_core import learning
from hospflow_core.learning import stored
from hospflow_core.learning.challengers.catboost import CatBoost
from hospflow_core.learning.challengers.network import Network
from hospflow_core.learning.challengers.variants import Imputed, Without
from hospflow_core.learning.contest import Contest
from hospflow_core.learning.estimator import Blend, Estimator, GroupAverage, expit
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.neural import seeded_keras
from hospflow_core.learning.trees import Trees

# Settings, for those that need some or are slow without.
SETTINGS = {
    GroupAverage: lambda: ("By unit", ["unit"]),
    Blend: lambda: ("Both", [Trees(), Linear(knots=3)]),
    Contest: lambda: (GroupAverage("By unit", ["unit"]), Trees()),
    Network: lambda: ([16, 8],),
    Imputed: lambda: ("Imputed", Linear()),
    Without: lambda: ("No age", Linear(), "age"),
    CatBoost: lambda: (40,),
}


def build(kind, **options):
    return kind(*SETTINGS.get(kind, tuple)(), **options)


def every_estimator():
    """Each one in `learning`, for each target that it takes."""
    for module in pkgutil.walk_packages(learning.__path__, f"{learning.__name__}."):
        for name, kind in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
            is_public = kind.__module__ == module.name and not name.startswith("_")
            if is_public and issubclass(kind, Estimator) and not inspect.isabstract(kind):
                yield name, partial(build, kind)
                if "target" in inspect.signature(kind).parameters:
                    yield f"{name} amount", partial(build, kind, target="amount")


ESTIMATORS = dict(every_estimator())


def made_up(target="chance", size=3000, seed=0):
    random = np.random.default_rng(seed)
    inputs = pd.DataFrame(
        {
            "unit": random.choice(["north", "south", "east"], size),
            "age": np.where(random.random(size) < 0.1, np.nan, random.normal(60, 15, size)),
            "drain": random.integers(0, 2, size),
            "extra_sodium": random.normal(140, 3, size).round().astype(str),
            "constant": 1,
        }
    )
    signal = 2.5 * (inputs["unit"] == "north") - inputs["drain"] + (inputs["age"].fillna(60) - 60) / 30 - 1
    outcome = random.random(size) < expit(signal) if target == "chance" else signal + random.normal(size=size)
    return Examples(pd.DataFrame({"stay_id": np.arange(size).astype(str)}), inputs, outcome.to_numpy())


@pytest.fixture(scope="module", params=ESTIMATORS)
def fitted(request):
    estimator = ESTIMATORS[request.param]()
    return estimator.fit(made_up(estimator.target), made_up(estimator.target, 500, seed=1))


@pytest.fixture(scope="module")
def unseen(fitted):
    return made_up(fitted.target, 400, seed=2)


def test_learns_the_signal(fitted, unseen):
    measure, least = (roc_auc_score, 0.7) if fitted.target == "chance" else (r2_score, 0.4)
    assert measure(unseen.outcome, fitted.predict(unseen.inputs)) > least


def test_a_row_scores_the_same_alone_and_in_any_order(fitted, unseen):
    scores = fitted.score(unseen.inputs)
    np.testing.assert_allclose(fitted.score(unseen.inputs[::-1])[::-1], scores, atol=1e-9)
    np.testing.assert_allclose(fitted.score(unseen.inputs.iloc[[7]]), scores[[7]], atol=1e-9)


def test_no_rows_give_no_scores(fitted, unseen):
    assert fitted.predict(unseen.inputs[:0]).shape == (0,)
    assert fitted.explain(unseen.inputs[:0]).empty


def test_new_and_missing_values_get_an_answer(fitted, unseen):
    odd = unseen.inputs[:2].assign(unit=["new wing", None], extra_sodium="haemolysed").drop(columns="age")
    assert np.isfinite(fitted.predict(odd)).all()


def test_shares_add_up_to_the_score(fitted, unseen):
    shares = fitted.explain(unseen.inputs[:50])
    np.testing.assert_allclose(shares.sum(axis=1), fitted.score(unseen.inputs[:50]), atol=1e-5)
    assert shares.drop(columns="(base)").abs().mean().idxmax() == "unit"


def test_survives_saving(fitted, unseen, tmp_path):
    stored.save(fitted, tmp_path)
    np.testing.assert_array_equal(stored.load(tmp_path).score(unseen.inputs), fitted.score(unseen.inputs))


@pytest.mark.parametrize("directed", [lambda way: Trees(directions=way), lambda way: Network([16, 8], way)])
def test_a_direction_holds_even_against_the_data(directed):
    examples = made_up()
    estimator = directed({"drain": 1}).fit(examples)
    with_drain, without = (estimator.score(examples.inputs.assign(drain=value)) for value in (1, 0))
    assert (with_drain >= without - 1e-9).all()


def test_a_blend_learns_the_same_side_by_side():
    examples = made_up()
    in_turn, at_once = (Blend("", [Trees(), Linear()], at_once=flag).fit(examples) for flag in (False, True))
    np.testing.assert_array_equal(at_once.score(examples.inputs), in_turn.score(examples.inputs))


def test_network_reasons_are_those_of_shaps_deep_explainer():
    import shap

    examples = made_up()
    network = Network([16, 8]).fit(examples)
    keras_network = network._keras()
    keras_network.set_weights(network.weights)
    matrix = network._matrix(examples.inputs[:20])
    np.testing.assert_allclose(network.score(examples.inputs[:20]), keras_network(matrix)[:, 0], atol=1e-5)
    functional = seeded_keras().Model(keras_network.inputs[0], keras_network.outputs[0])
    theirs = shap.DeepExplainer(functional, network.reference[None].astype("float32")).shap_values(matrix)
    ours = network.explain(examples.inputs[:20]).drop(columns="(base)")
    np.testing.assert_allclose(ours, network.indicators.by_input(theirs[:, :-1, 0]), atol=1e-4)


def test_network_follows_new_days():
    old = made_up()
    network = Network([16]).fit(old)
    before = network.predict(old.inputs).mean()
    network.update(replace(old, outcome=np.ones(len(old), bool)))
    assert before + 0.02 < network.predict(old.inputs).mean() < 0.95


@pytest.mark.parametrize("target", ["chance", "amount"])
def test_linear_agrees_with_scikit_learn(target):
    examples = replace(made_up(target), weight=np.linspace(0.2, 2, 3000))
    ours = Linear(target, penalty=5, knots=2).fit(examples)
    theirs = LogisticRegression(C=1 / 5, tol=1e-9, max_iter=1000) if target == "chance" else Ridge(5)
    theirs.fit(
        ours.indicators.transform(examples.inputs).toarray().astype(float), examples.outcome, examples.weight
    )
    np.testing.assert_allclose(ours.slopes, np.ravel(theirs.coef_), atol=2e-3)
