"""Word2Vec's continuous bag of words, with negative sampling: a word is told from the mean of its neighbours."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from simulator.arrays import Floats
from twin.demand.releases.features import Tokens

REACH = 5  # words to each side
NEGATIVES = 5
EPOCHS = 10
MOST_STEPS = 3000
BATCH = 128
RATE = 0.1


def word_vectors(text: Tokens, size: int, random: np.random.Generator) -> Floats:
    vectors = random.uniform(-0.5, 0.5, (text.size, size)) / size
    outputs = np.zeros_like(vectors)
    centres = np.flatnonzero(np.bincount(text.rows)[text.rows] > 1)
    if not len(centres):
        return vectors
    noise = np.cumsum(np.bincount(text.ids) ** 0.75)
    offsets = np.delete(np.arange(-REACH, REACH + 1), REACH)
    truth = np.arange(1 + NEGATIVES) == 0
    for rate in np.linspace(RATE, 0, min(EPOCHS * len(centres) // BATCH + 1, MOST_STEPS), endpoint=False):
        batch = random.choice(centres, BATCH)
        wanted = batch[:, None] + offsets
        places = wanted.clip(0, len(text.ids) - 1)
        near = (places == wanted) & (text.rows[places] == text.rows[batch, None])
        shares, context = near / near.sum(axis=1, keepdims=True), text.ids[places]
        drawn = np.searchsorted(noise, random.random((BATCH, NEGATIVES)) * noise[-1])
        targets = np.column_stack([text.ids[batch], drawn])
        mean = np.einsum("bc,bcd->bd", shares, vectors[context])
        error = rate * (truth - expit(np.einsum("bd,btd->bt", mean, outputs[targets])))
        pull = np.einsum("bt,btd->bd", error, outputs[targets])
        for table, words, weights, change in ((outputs, targets, error, mean), (vectors, context, shares, pull)):
            used, slots, uses = np.unique(words, return_inverse=True, return_counts=True)
            spread = sparse.csc_matrix((weights.ravel(), slots.ravel(), np.arange(BATCH + 1) * words.shape[1]))
            # A common word is in a batch many times, and the sum of its steps would overshoot.
            table[used] += spread @ change / np.sqrt(uses)[:, None]
    return vectors
