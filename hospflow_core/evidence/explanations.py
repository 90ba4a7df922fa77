"""What drives a model: SHAP values over a sample of cases, and LIME as a second opinion on a few."""

import numpy as np
import pandas as pd

from hospflow_core.learning.estimator import BASE, Estimator
from hospflow_core.learning.preprocessing import ColumnTypes

MOST_FEATURES, EXAMPLE_CASES, PERTURBATIONS = 20, 5, 1500
OTHERS = "(others)"
FEWEST_SHARING = 3


def shap_values(estimator: Estimator, features: pd.DataFrame, free_text: tuple[str, ...]) -> pd.DataFrame:
    """A row for each case and leading feature: its `attribution`, and its value as `number` or as `text`.

    Cases are numbered from the lowest score up, and carry no id.
    """
    attributions = estimator.explain(features)
    fixed = [name for name in attributions if name in features and features[name].nunique(dropna=False) == 1]
    attributions = attributions.drop(columns=fixed).assign(**{BASE: attributions[[BASE, *fixed]].sum(axis=1)})
    leading = (
        attributions.drop(columns=BASE).abs().mean().nlargest(MOST_FEATURES).loc[lambda size: size > 0].index
    )
    rest = {OTHERS: attributions.drop(columns=[*leading, BASE]).sum(axis=1), BASE: attributions[BASE]}
    numeric = set((types := ColumnTypes().fit(features)).names_) - set(types.categories_)
    tables = []
    for name, own in (dict(attributions[leading].items()) | rest).items():
        values = features.reindex(columns=[name])[name]
        number = pd.to_numeric(values, errors="coerce").astype(float) if name in numeric else np.nan
        text = values.astype("str")
        # A value that few cases share could point at a patient.
        text = text.where(
            (text.groupby(text).transform("size") >= FEWEST_SHARING) & (name not in {*numeric, *free_text})
        )
        if name in numeric and set(pd.Series(number).dropna()) == {0, 1}:
            text = pd.Series(number).map({0: "no", 1: "yes"}).astype("str")
        tables.append(pd.DataFrame({"feature": name, "attribution": own, "number": number, "text": text}))
    return pd.concat(tables).rename_axis("case").reset_index()


def second_opinions(estimator: Estimator, features: pd.DataFrame, leading: list[str]) -> pd.DataFrame:
    """LIME's weight for each leading feature, for a few cases from the lowest score to the highest."""
    from lime.lime_tabular import LimeTabularExplainer

    # Every feature is a category to LIME: a case keeps its own value, or borrows that of another case.
    names = [name for name in leading if name in features]
    opinions = []
    for case in np.unique(np.linspace(0, len(features) - 1, EXAMPLE_CASES).astype(int)) if names else []:
        donors = np.column_stack([_first_with_same_value(features[name]) for name in names])
        lime = LimeTabularExplainer(
            donors,
            "regression",
            categorical_features=range(len(names)),
            discretize_continuous=False,
            random_state=0,
        )

        def score(drawn: np.ndarray, case: int = case) -> np.ndarray:
            borrowed = {
                name: features[name].array[drawn[:, place].astype(int)] for place, name in enumerate(names)
            }
            return estimator.decision_function(
                features.iloc[[case] * len(drawn)].reset_index(drop=True).assign(**borrowed)
            )

        found = lime.explain_instance(donors[case], score, num_features=len(names), num_samples=PERTURBATIONS)
        opinions += [(case, names[place], weight) for place, weight in found.local_exp[1]]
    return pd.DataFrame(opinions, columns=["case", "feature", "weight"])


def _first_with_same_value(values: pd.Series) -> np.ndarray:
    places = pd.factorize(values, use_na_sentinel=False)[0]
    return np.unique(places, return_index=True)[1][places]
