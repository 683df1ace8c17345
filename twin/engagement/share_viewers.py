"""Each viewer's offset and slopes: a ridge regression on residuals, with penalties from empirical Bayes."""

from itertools import combinations_with_replacement, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from twin.engagement.share_inputs import FOLDS, Matrix

Indices = NDArray[np.int64]
VIEWERS_AT_ONCE = 20_000  # bounds the memory of their normal equations
VIEWERS_FOR_PRIOR = 2_000
PRIOR_STEPS = 30
HALF_LIFE_VIEWS = 3
TINY = 1e-9


def fit_terms(viewer: Indices, block: Indices, design: Matrix, residual: Matrix) -> tuple[Matrix, Matrix]:
    """The terms of each viewer, and for each view those from the viewer's other blocks. `viewer` counts up from 0."""
    count = int(viewer[-1]) + 1
    stride = -(-count // VIEWERS_FOR_PRIOR)
    sample = viewer % stride == 0
    penalty = np.diag(_penalties(viewer[sample] // stride, design[sample], residual[sample]))
    terms, held_out = [], np.empty(design.shape, np.float32)
    for start, stop in pairwise([*np.searchsorted(viewer, range(0, count, VIEWERS_AT_ONCE)), len(viewer)]):
        who, part = viewer[start:stop] - viewer[start], block[start:stop]
        gram, moment = _sums(who * FOLDS + part, (who[-1] + 1) * FOLDS, design[start:stop], residual[start:stop])
        gram, moment = gram.reshape(-1, FOLDS, *penalty.shape), moment.reshape(-1, FOLDS, len(penalty), 1)
        all_gram, all_moment = gram.sum(1) + penalty, moment.sum(1)
        terms.append(np.linalg.solve(all_gram, all_moment)[..., 0])
        held_out[start:stop] = np.linalg.solve(all_gram[:, None] - gram, all_moment[:, None] - moment)[who, part, :, 0]
    return np.concatenate(terms), held_out


def recent_means(viewer: Indices, block: Indices, values: Matrix) -> tuple[Matrix, Matrix]:
    """A fading mean of each viewer's values: at the end, and for each view as it stood before the view's block."""
    rows = pl.DataFrame({"viewer": viewer, "block": block, "value": values})
    rows = rows.with_columns(pl.col("value").ewm_mean(half_life=HALF_LIFE_VIEWS).over("viewer"))
    last = np.flatnonzero(np.diff(viewer, append=-1))
    firsts = np.diff(viewer * FOLDS + block, prepend=-1) != 0
    before = np.maximum.accumulate(np.where(firsts, np.arange(len(viewer)), 0)) - 1
    means = rows["value"].to_numpy()
    return means[last], np.where(block > 0, means[before], np.nan)


def _sums(group: Indices, groups: int, design: Matrix, residual: Matrix) -> tuple[Matrix, Matrix]:
    columns = np.ascontiguousarray(design.T, np.float64)
    gram = np.empty((groups, len(columns), len(columns)))
    for a, b in combinations_with_replacement(range(len(columns)), 2):
        gram[:, a, b] = gram[:, b, a] = np.bincount(group, columns[a] * columns[b], groups)
    return gram, np.stack([np.bincount(group, column * residual, groups) for column in columns], axis=1)


def _penalties(viewer: Indices, design: Matrix, residual: Matrix) -> Matrix:
    """Noise variance over each term's variance among viewers, by MacKay's fixed point of the marginal likelihood."""
    gram, moment = _sums(viewer, int(viewer[-1]) + 1, design, residual)
    penalty = np.full(design.shape[1], 10.0)
    for _ in range(PRIOR_STEPS):
        inverse = np.linalg.inv(gram + np.diag(penalty))
        terms = np.einsum("vab,vb->va", inverse, moment)
        noise = max(np.square(residual, dtype=float).sum() - (terms * moment).sum(), TINY) / len(residual)
        determined = (1 - penalty * np.einsum("vaa->va", inverse)).sum(0)
        penalty = np.clip(noise * (determined + TINY) / ((terms**2).sum(0) + TINY**2), 0.5, 1 / TINY)
    return penalty
