import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import entropy

from tests.demand.releases.catalogues import synthetic_titles
from twin.demand.releases import network, optimisers
from twin.demand.releases.cbow import word_vectors
from twin.demand.releases.columns import kinds_of
from twin.demand.releases.features import Encoder, Tokens
from twin.demand.releases.standing import ranked

TITLES = synthetic_titles(200)
INPUTS, HOT = Encoder.fit(TITLES, kinds_of(TITLES)).encode(TITLES, TITLES), ranked(TITLES)["hot"].to_numpy()


@pytest.mark.parametrize("embeddings", [True, False])
def test_gradients_match_finite_differences(embeddings):
    random = np.random.default_rng(1)
    model = network.Network(embeddings).fit(INPUTS, HOT)
    weights = {name: random.normal(0, 0.4, values.shape) for name, values in model.weights.items()}
    batch = (*model._arranged(INPUTS), HOT)
    for name, gradient in network.loss_and_gradients(weights, *batch)[1].items():
        for direction in random.normal(size=(5, *gradient.shape)):
            up, down = (
                network.loss_and_gradients(weights | {name: weights[name] + step * direction}, *batch)[0]
                for step in (1e-7, -1e-7)
            )
            assert (up - down) / 2e-7 == pytest.approx(np.sum(gradient * direction), rel=1e-5, abs=1e-5)


def test_ftrl_solves_the_papers_equation_3(monkeypatch):
    monkeypatch.setattr(optimisers, "L1", 0.5)
    ftrl, gradients, visited = optimisers.Ftrl(np.zeros(1)), np.array([2.0, 1.0, -2.8, -3.0]), []
    sigmas = np.diff((ftrl.beta + np.sqrt(np.cumsum(gradients**2))) / ftrl.alpha, prepend=0)
    for t, gradient in enumerate(gradients, 1):
        visited.append(ftrl.weights[0])
        ftrl.step(slice(None), np.array([gradient]))

        def objective(w, t=t):
            return gradients[:t].sum() * w + sigmas[:t] @ (w - np.array(visited)) ** 2 / 2 + 0.5 * abs(w)

        assert ftrl.weights[0] == pytest.approx(minimize_scalar(objective).x, abs=1e-7)


@pytest.mark.parametrize("name", optimisers.OPTIMISERS)
def test_each_optimiser_learns(name):
    losses = network.Network().fit(INPUTS, HOT, name).losses
    from_share_alone = entropy([HOT.mean(), 1 - HOT.mean()])
    assert losses[-1] < 0.85 * from_share_alone < losses[0]


def test_cbow_puts_words_of_one_topic_together():
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(300), 6)
    vectors = word_vectors(Tokens(rows, 10 * (rows % 2) + random.integers(10, size=len(rows)), 20, True), 30, random)
    likeness = np.corrcoef(vectors)
    assert min(likeness[:10, :10].min(), likeness[10:, 10:].min()) > likeness[:10, 10:].max()
