"""LASSO, naive Bayes, and regressions on imputed or target-encoded features."""

import warnings
from typing import Self

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.ensemble import Preprocessed, Wrapper
from hospflow_core.learning.estimator import Estimator, attributions
from hospflow_core.learning.linear import Linear
from hospflow_core.learning.preprocessing import CATEGORIES, NUMBERS, ColumnTypes, target_encoding

MOST_IMPUTED_FROM = 20_000


class Lasso(Linear):
    def __init__(self) -> None:
        super().__init__(method="LASSO logistic", alpha=3)

    def _regression(self) -> LogisticRegression:
        return LogisticRegression(
            C=1 / self.alpha, l1_ratio=1, solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=0
        )


def target_encoded_linear() -> Estimator:
    return Preprocessed("Linear, target encoding", Linear("regression", alpha=1), target_encoding())


class Imputed(Wrapper):
    """With missing numbers filled in by chained equations, and missing categories by the commonest."""

    def _fit_transform(self, train: Dataset) -> pd.DataFrame:
        parts = [
            ("categories", SimpleImputer(missing_values=-1, strategy="most_frequent"), CATEGORIES),
            ("numbers", IterativeImputer(max_iter=5, skip_complete=True, random_state=0), NUMBERS),
        ]
        imputers = ColumnTransformer(parts, verbose_feature_names_out=False).set_output(transform="pandas")
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.imputer_ = make_pipeline(ColumnTypes(), imputers).fit(
                train.sample(MOST_IMPUTED_FROM).features
            )
        return self._transform(train.features)

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.imputer_.transform(X).astype(dict.fromkeys(self.imputer_[0].categories_, "category"))


class NaiveBayes(Estimator):
    """Over categories and tenths of numbers. A feature's attribution is its own log likelihood ratio."""

    method = "Naive Bayes"

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        # A missing number falls in the first bin.
        lowest = SimpleImputer(strategy="constant", fill_value=-1e9)
        tenths = make_pipeline(lowest, KBinsDiscretizer(10, encode="ordinal", subsample=None))
        binned = ColumnTransformer(
            [("numbers", tenths, NUMBERS)], remainder="passthrough", verbose_feature_names_out=False
        )
        self.design_ = make_pipeline(ColumnTypes(), binned, OneHotEncoder(handle_unknown="ignore"))
        # A count has fewer than ten bins.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            bayes = MultinomialNB().fit(self.design_.fit_transform(train.features), train.outcome)
        self.ratios_, self.prior_ = (
            np.diff(bayes.feature_log_prob_, axis=0)[0],
            np.diff(bayes.class_log_prior_).item(),
        )
        levels = zip(binned.get_feature_names_out(), self.design_[-1].categories_, strict=True)
        self.sources_ = [name for name, own in levels for _ in own]
        return self

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        return self.design_.transform(X) @ self.ratios_ + self.prior_

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        return attributions(
            self.design_.transform(X).multiply(self.ratios_).tocsr(), self.sources_, self.prior_
        )
