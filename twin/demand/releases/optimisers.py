"""Batch FTRL-Proximal, and the optimisers that the paper compares it with. Each updates one array in place."""

from abc import ABC, abstractmethod

import numpy as np

from simulator.arrays import Floats, Ints

Rows = Ints | slice  # a batch touches few rows of an embedding table
L1 = 1e-3
TINY = 1e-8


def shrink(values: Floats, by: Floats | float) -> Floats:
    return np.asarray(np.sign(values) * np.maximum(np.abs(values) - by, 0))


class Optimiser(ABC):
    def __init__(self, weights: Floats) -> None:
        self.weights, self.squares = weights, np.zeros_like(weights)

    @abstractmethod
    def step(self, rows: Rows, gradient: Floats) -> None:
        """`gradient` is that of the loss summed over a batch."""


class Ftrl(Optimiser):
    """The paper's equations 3 and 4, in McMahan's closed form."""

    alpha, beta = 0.035, 1.0

    def __init__(self, weights: Floats) -> None:
        super().__init__(weights)
        # From zero, the first step would wipe out the starting weights, and the hidden units would all be alike.
        self.linear = -weights * self.beta / self.alpha

    def step(self, rows: Rows, gradient: Floats) -> None:
        before = np.sqrt(self.squares[rows])
        self.squares[rows] += gradient**2
        after = np.sqrt(self.squares[rows])
        self.linear[rows] += gradient - (after - before) / self.alpha * self.weights[rows]
        self.weights[rows] = -shrink(self.linear[rows], L1) * self.alpha / (self.beta + after)


class RmsProp(Optimiser):
    rate, memory = 1e-3, 0.9

    def step(self, rows: Rows, gradient: Floats) -> None:
        self.squares[rows] += (1 - self.memory) * (gradient**2 - self.squares[rows])
        self.weights[rows] -= self.rate * gradient / (np.sqrt(self.squares[rows]) + TINY)


class Adam(Optimiser):
    rate, momentum, memory = 1e-3, 0.9, 0.999

    def __init__(self, weights: Floats) -> None:
        super().__init__(weights)
        self.mean, self.steps = np.zeros_like(weights), np.zeros_like(weights)

    def step(self, rows: Rows, gradient: Floats) -> None:
        self.steps[rows] += 1
        self.mean[rows] += (1 - self.momentum) * (gradient - self.mean[rows])
        self.squares[rows] += (1 - self.memory) * (gradient**2 - self.squares[rows])
        mean = self.mean[rows] / (1 - self.momentum ** self.steps[rows])
        square = self.squares[rows] / (1 - self.memory ** self.steps[rows])
        self.weights[rows] -= self.rate * mean / (np.sqrt(square) + TINY)


class Fobos(Optimiser):
    """A gradient step at FTRL's rates, then the L1 penalty's shrinkage."""

    def step(self, rows: Rows, gradient: Floats) -> None:
        self.squares[rows] += gradient**2
        rate = Ftrl.alpha / (Ftrl.beta + np.sqrt(self.squares[rows]))
        self.weights[rows] = shrink(self.weights[rows] - rate * gradient, rate * L1)


OPTIMISERS: dict[str, type[Optimiser]] = {"ftrl": Ftrl, "adam": Adam, "rmsprop": RmsProp, "fobos": Fobos}
