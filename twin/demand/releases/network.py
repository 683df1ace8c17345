"""The paper's network: an embedding for each column, joined to the numbers, then a hidden layer and a sigmoid."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from simulator.arrays import Floats
from twin.demand.releases.cbow import word_vectors
from twin.demand.releases.features import Inputs, Mask
from twin.demand.releases.optimisers import OPTIMISERS

EMBEDDING = 30
HIDDEN = 32
BATCH = 64
EPOCHS = 50
HARD_SLOPE = 0.2  # Keras's hard sigmoid
Weights = dict[str, Floats]


def _joined(table: Floats, pooling: Any, numbers: Floats) -> Floats:
    """Each title's embeddings beside its numbers. A row of `pooling` averages one title's tokens in one column."""
    return np.hstack([(pooling @ table).reshape(len(numbers), -1), numbers])


def _forward(weights: Weights, joined: Floats) -> tuple[Floats, Floats]:
    hidden = np.clip(HARD_SLOPE * (joined @ weights["inner"] + weights["inner_bias"]) + 0.5, 0, 1)
    return hidden, hidden @ weights["outer"] + weights["outer_bias"]


def loss_and_gradients(weights: Weights, pooling: Any, numbers: Floats, hot: Mask) -> tuple[float, Weights]:
    """Cross-entropy, summed over the titles."""
    joined = _joined(weights["table"], pooling, numbers)
    hidden, log_odds = _forward(weights, joined)
    error = expit(log_odds) - hot
    inner = np.outer(error, weights["outer"]) * HARD_SLOPE * ((hidden > 0) & (hidden < 1))
    pooled = inner @ weights["inner"][: joined.shape[1] - numbers.shape[1]].T
    return float(np.sum(np.logaddexp(0, log_odds) - hot * log_odds)), {
        "table": pooling.T @ pooled.reshape(pooling.shape[0], weights["table"].shape[1]),
        "inner": joined.T @ inner,
        "inner_bias": inner.sum(axis=0),
        "outer": hidden.T @ error,
        "outer_bias": error.sum(keepdims=True),
    }


@dataclass
class Network:
    embeddings: bool = True  # otherwise tokens enter one-hot
    weights: Weights = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)  # a title, in each epoch

    def fit(self, inputs: Inputs, hot: Mask, optimiser: str = "ftrl") -> Self:
        random = np.random.default_rng(0)
        pooling, numbers = self._arranged(inputs)
        columns = pooling.shape[0] // len(inputs)
        self.weights = self._start(inputs, columns * EMBEDDING + numbers.shape[1], random)
        optimisers = {name: OPTIMISERS[optimiser](weights) for name, weights in self.weights.items()}
        batches = []
        for titles in np.split(random.permutation(len(inputs)), np.arange(BATCH, len(inputs), BATCH)):
            own = pooling[(titles[:, None] * columns + np.arange(columns)).ravel()]
            used = np.unique(own.indices)
            batches.append((used, own[:, used], numbers[titles], hot[titles]))
        self.losses = [0.0] * EPOCHS
        for epoch in range(EPOCHS):
            for index in random.permutation(len(batches)):
                used, *batch = batches[index]
                loss, gradients = loss_and_gradients(self.weights | {"table": self.weights["table"][used]}, *batch)
                self.losses[epoch] += loss / len(inputs)
                for name, gradient in gradients.items():
                    optimisers[name].step(used if name == "table" else slice(None), gradient)
        return self

    def embedded(self, inputs: Inputs) -> Floats:
        """The hidden layer's inputs: each title's embeddings and numbers."""
        return _joined(self.weights["table"].reshape(-1, EMBEDDING), *self._arranged(inputs))

    def log_odds(self, inputs: Inputs) -> Floats:
        return _forward(self.weights, self.embedded(inputs))[1]

    def _arranged(self, inputs: Inputs) -> tuple[Any, Floats]:
        if not self.embeddings:
            return sparse.csr_matrix((0, 0)), inputs.matrix().toarray()
        by_column = sparse.block_diag([tokens.matrix(len(inputs), 1) for tokens in inputs.tokens], format="csr")
        return by_column[np.arange(by_column.shape[0]).reshape(-1, len(inputs)).T.ravel()], inputs.numbers

    def _start(self, inputs: Inputs, width: int, random: np.random.Generator) -> Weights:
        tables = [
            word_vectors(tokens, EMBEDDING, random)
            if tokens.is_text
            else random.uniform(-0.05, 0.05, (tokens.size, EMBEDDING))
            for tokens in inputs.tokens
            if self.embeddings
        ]
        return {
            "table": np.vstack([np.zeros((0, EMBEDDING)), *tables]),
            "inner": random.normal(0, width**-0.5, (width, HIDDEN)),
            "inner_bias": np.zeros(HIDDEN),
            "outer": random.normal(0, HIDDEN**-0.5, HIDDEN),
            "outer_bias": np.zeros(1),
        }
