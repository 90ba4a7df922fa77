"""A feed-forward network: trained in Keras, scored in NumPy, explained by DeepLIFT."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from hospflow_core.learning.encoding import Indicators
from hospflow_core.learning.estimator import BASE, Estimator, logit
from hospflow_core.learning.examples import Examples
from hospflow_core.learning.neural import seeded_keras

MOST_EXAMPLES, MOST_EPOCHS, BATCH = 200_000, 30, 512


class Network(Estimator):
    """ReLU layers of the `hidden` sizes. `directions` holds inputs that may only raise (1) or lower (-1) it."""

    def __init__(
        self, hidden: list[int], directions: dict[str, int] | None = None, *, method: str = ""
    ) -> None:
        self.method = method or f"Keras network ({'-'.join(map(str, hidden))})"
        self.hidden, self.directions, self.epochs = hidden, directions or {}, 10

    def fit(self, examples: Examples, later: Examples | None = None) -> Self:
        examples = examples.at_most(MOST_EXAMPLES)
        self.indicators = Indicators(knots=3).fit(examples.inputs)
        self.reference = np.append(self.indicators.transform(examples.inputs).mean(axis=0), 0)
        network = self._keras(float(logit(examples.outcome.mean())))
        options: dict[str, Any] = {"epochs": self.epochs}
        if later is not None:
            stop = seeded_keras().callbacks.EarlyStopping(patience=3, restore_best_weights=True)
            check = later.at_most(MOST_EXAMPLES // 4)
            options = {"epochs": MOST_EPOCHS, "callbacks": [stop]}
            options["validation_data"] = (self._matrix(check.inputs), check.outcome.astype(np.float32))
        losses = self._train(network, examples, **options).get("val_loss")
        self.epochs = int(np.argmin(losses)) + 1 if losses else self.epochs
        return self

    def update(self, examples: Examples) -> Self:
        """Learn from new days, starting from the present weights."""
        network = self._keras()
        network.set_weights(self.weights)
        self._train(network, examples.at_most(MOST_EXAMPLES), epochs=2)
        return self

    def score(self, inputs: pd.DataFrame) -> np.ndarray:
        *_, scores = self._before_activation(self._matrix(inputs))
        return scores[:, 0]

    def explain(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """DeepLIFT's rescale rule, against the average training case."""
        matrix = self._matrix(inputs)
        actual, usual = (
            list(self._before_activation(matrix)),
            list(self._before_activation(self.reference[None])),
        )
        kernels, multipliers = self.weights[::2], np.ones((len(matrix), 1))
        for kernel, own, reference in reversed(list(zip(kernels[1:], actual, usual, strict=False))):
            moved, passed = own - reference, np.maximum(own, 0) - np.maximum(reference, 0)
            slopes = np.divide(passed, moved, out=(own > 0).astype(float), where=np.abs(moved) > 1e-9)
            multipliers = multipliers @ kernel.T * slopes
        shares = (multipliers @ kernels[0].T * (matrix - self.reference))[:, :-1]
        return self.indicators.by_input(shares).assign(**{BASE: usual[-1][0, 0]})

    def _before_activation(self, matrix: np.ndarray) -> Iterator[np.ndarray]:
        for kernel, bias in zip(self.weights[::2], self.weights[1::2], strict=True):
            yield (summed := matrix @ kernel.astype(float) + bias)
            matrix = np.maximum(summed, 0)

    def _matrix(self, inputs: pd.DataFrame) -> np.ndarray:
        # A layer needs a column even when no input varies.
        return np.column_stack(
            [self.indicators.transform(inputs).toarray(), np.zeros(len(inputs), np.float32)]
        )

    def _train(self, network: Any, examples: Examples, **options: Any) -> dict[str, list[float]]:
        matrix, outcome = self._matrix(examples.inputs), examples.outcome.astype(np.float32)
        run = network.fit(
            matrix, outcome, sample_weight=examples.weight, batch_size=BATCH, verbose=0, **options
        )
        self.weights: list[np.ndarray] = network.get_weights()
        return run.history

    def _keras(self, base_log_odds: float = 0) -> Any:
        keras = seeded_keras()

        def keeping(signs: np.ndarray) -> Any:
            return lambda kernel: kernel * keras.ops.cast(kernel * signs >= 0, "float32")

        *hidden, last = self._signs()
        layers = [
            keras.layers.Dense(
                signs.shape[1],
                "relu",
                kernel_constraint=keeping(signs),
                kernel_regularizer=keras.regularizers.L2(1e-4),
            )
            for signs in hidden
        ]
        start = keras.initializers.Constant(base_log_odds)
        output = keras.layers.Dense(1, kernel_constraint=keeping(last), bias_initializer=start)
        network = keras.Sequential([keras.Input((len(self.reference),)), *layers, output])
        loss = keras.losses.BinaryCrossentropy(from_logits=True)
        network.compile(keras.optimizers.Adam(2e-3), loss, steps_per_execution=16)
        return network

    def _signs(self) -> list[np.ndarray]:
        """The sign that each weight must keep, or 0 where it is free.

        Each hidden unit either only raises the score or only lowers it, so every path from an input
        with a direction has that direction.
        """
        owners = self.indicators.owners
        # An input's last column flags a missing value, which has no direction.
        first = [
            self.directions.get(name, 0) * (name == following) for name, following in pairwise([*owners, ""])
        ]
        layers = [np.array([*first, 0]), *(np.resize([1, -1], size) for size in self.hidden), np.ones(1)]
        return [np.outer(before, after).astype(np.float32) * any(first) for before, after in pairwise(layers)]
