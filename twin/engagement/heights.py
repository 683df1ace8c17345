"""The heights of a hazard's steps, by maximum likelihood.

Boosting finds where the tables step, but no monotone tree can take back what an earlier one was wrongly given. The
early quitting of any video would stay blamed on the low rung that it opens with.
"""

import numpy as np
from scipy.optimize import lsq_linear
from scipy.sparse import csr_array

from simulator.arrays import Floats, Ints

RIDGE = 2.0  # in quits; it matters only for a step that few have met
MOST_ROUNDS, SETTLED = 12, 0.02
LONGEST_MOVE = 1.0  # of a log hazard, in one round


def refit_heights(
    tables: Floats, directions: list[int], cells: Ints, quits: Floats, expected: Floats, share: float
) -> Floats:
    """`tables` is [column, bin], and only the first does not start at 0. A cell has a bin of each column.

    `expected` is each cell's quits if the tables were flat at 0.
    """
    rises = np.diff(tables, prepend=0)
    steps = np.abs(rises) > 1e-6
    steps[0, 0] = True  # the level
    heights, (column, start) = rises[steps], np.nonzero(steps)
    entry_column, entry_bin = np.indices(tables.shape).reshape(2, -1, 1)
    adds = ((entry_column == column) & (entry_bin >= start)).astype(float)  # [entry of the tables, step]
    met = _one_hot(cells, tables.shape[1])  # [cell, entry of the tables]
    direction, ridge = np.array(directions)[column] * (start > 0), np.where(start > 0, RIDGE * share, 1e-6)
    bounds = np.where(direction > 0, 0, -np.inf), np.where(direction < 0, 0, np.inf)
    for _ in range(MOST_ROUNDS):  # Newton's method, each round a bounded least squares
        fitted = expected * np.exp(met @ (adds @ heights))
        root = np.linalg.cholesky(adds.T @ ((met.T * fitted) @ met @ adds) + np.diag(ridge))
        slope = (quits - fitted) @ met @ adds - ridge * heights
        move = lsq_linear(root.T, root.T @ heights + np.linalg.solve(root, slope), bounds, method="bvls").x - heights
        longest = np.abs(adds @ move).max()
        heights += move / max(longest / LONGEST_MOVE, 1)
        if longest < SETTLED:
            break
    return np.reshape(adds @ heights, tables.shape)


def _one_hot(cells: Ints, bins: int) -> csr_array:
    count, columns = cells.shape
    entries, row_starts = (cells + bins * np.arange(columns)).ravel(), columns * np.arange(count + 1)
    return csr_array((np.ones(cells.size), entries, row_starts), (count, columns * bins))
