"""A feed-forward network: trained in Keras, scored in NumPy, and explained by SHAP's deep explainer."""

import warnings
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from hospflow_core.learning.dataset import Dataset
from hospflow_core.learning.estimator import Estimator, attributions, logit
from hospflow_core.learning.neural import seeded_keras
from hospflow_core.learning.preprocessing import design_matrix, sources

MOST_CASES, MOST_EPOCHS, BATCH = 200_000, 30, 512


class Network(Estimator):
    """ReLU layers of the `hidden` sizes. `monotone_constraints` is as for `BoostedTrees`."""

    def __init__(
        self, hidden: list[int], monotone_constraints: dict[str, int] | None = None, epochs: int = 10
    ) -> None:
        self.hidden, self.monotone_constraints, self.epochs = hidden, monotone_constraints, epochs
        self.method = f"Keras network ({'-'.join(map(str, hidden))})"

    def learn(self, train: Dataset, validation: Dataset | None = None) -> Self:
        train = train.sample(MOST_CASES)
        self.design_ = design_matrix(knots=3).fit(train.features)
        matrix = self._matrix(train.features)
        self.background_ = matrix.mean(axis=0, keepdims=True)
        network, options = self._keras(float(logit(train.outcome.mean()))), dict[str, Any](epochs=self.epochs)
        if validation:
            check = validation.sample(MOST_CASES // 4)
            options = {
                "epochs": MOST_EPOCHS,
                "callbacks": [seeded_keras().callbacks.EarlyStopping(patience=3, restore_best_weights=True)],
                "validation_data": (self._matrix(check.features), check.outcome.astype(np.float32)),
            }
        outcome = train.outcome.astype(np.float32)
        run = network.fit(matrix, outcome, sample_weight=train.weight, batch_size=BATCH, verbose=0, **options)
        self.epochs_ = int(np.argmin(run.history["val_loss"])) + 1 if validation else self.epochs
        self.weights_: list[np.ndarray] = network.get_weights()
        self.__dict__.pop("_explainer", None)
        return self

    def tuned(self) -> Self:
        return super().tuned().set_params(epochs=self.epochs_)

    def _score(self, X: pd.DataFrame) -> np.ndarray:
        """In NumPy, so that ranking slots never waits for TensorFlow."""
        values = self._matrix(X)
        for kernel, bias in zip(self.weights_[::2], self.weights_[1::2], strict=True):
            summed = values @ kernel.astype(float) + bias
            values = np.maximum(summed, 0)
        return summed[:, 0]

    def _explain(self, X: pd.DataFrame) -> pd.DataFrame:
        """Against the average training case."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            values = self._explainer.shap_values(self._matrix(X), check_additivity=False)[..., 0]
        return attributions(values, sources(self.design_), self._score(X) - values.sum(axis=1))

    @cached_property
    def _explainer(self) -> Any:
        network = self._keras()
        network.set_weights(self.weights_)
        import shap

        # It warns of every recent TensorFlow.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return shap.DeepExplainer(
                seeded_keras().Model(network.inputs[0], network.outputs[0]), self.background_
            )

    def _matrix(self, X: pd.DataFrame) -> np.ndarray:
        return sparse.csr_array(self.design_.transform(X), dtype=np.float32).toarray()

    def _keras(self, base_log_odds: float = 0) -> Any:
        keras = seeded_keras()

        def keeping(signs: np.ndarray) -> Any:
            return lambda kernel: kernel * keras.ops.cast(kernel * signs >= 0, "float32")

        *hidden, last = self._signs()
        penalty = keras.regularizers.L2(1e-4)
        layers = [
            keras.layers.Dense(
                signs.shape[1], "relu", kernel_constraint=keeping(signs), kernel_regularizer=penalty
            )
            for signs in hidden
        ]
        start = keras.initializers.Constant(base_log_odds)
        output = keras.layers.Dense(1, kernel_constraint=keeping(last), bias_initializer=start)
        network = keras.Sequential([keras.Input(self.background_.shape[1:]), *layers, output])
        loss = keras.losses.BinaryCrossentropy(from_logits=True)
        network.compile(keras.optimizers.Adam(2e-3), loss, steps_per_execution=16)
        return network

    def _signs(self) -> list[np.ndarray]:
        """The sign that each weight must keep, or 0 where it is free.

        Each hidden unit either only raises the score or only lowers it, so every path from a constrained
        feature has that feature's sign.
        """
        constraints = self.monotone_constraints or {}
        # A feature's last column flags a missing value, which is unconstrained.
        first = [
            constraints.get(name, 0) * (name == after)
            for name, after in pairwise([*sources(self.design_), ""])
        ]
        layers = [np.array(first), *(np.resize([1, -1], size) for size in self.hidden), np.ones(1)]
        return [np.outer(before, after).astype(np.float32) * any(first) for before, after in pairwise(layers)]
